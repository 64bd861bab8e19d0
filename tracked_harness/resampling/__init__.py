"""From rows to checked splits."""

"""The weighted average of other candidates."""

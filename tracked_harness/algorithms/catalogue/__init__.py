"""The algorithms that have a name."""

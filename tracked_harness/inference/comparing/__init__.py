"""Gaps between algorithms, and which of them are shown."""

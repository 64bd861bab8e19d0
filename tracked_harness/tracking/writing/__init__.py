"""Writes a running study."""

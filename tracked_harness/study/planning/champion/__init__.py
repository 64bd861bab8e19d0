"""Finds the champion, what its output means, and the rows that can test it."""

"""Verifies, replays, exports and signs off a stored study."""

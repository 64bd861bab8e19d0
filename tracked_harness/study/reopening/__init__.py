"""Takes a stored study up again: to resume, extend, join or probe it."""

"""All that knows of an earlier format. Nothing else does."""

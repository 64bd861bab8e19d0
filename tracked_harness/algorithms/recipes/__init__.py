"""A model as plain data, from which it can be built again."""

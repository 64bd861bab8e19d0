"""The chosen algorithm as a model that takes raw rows."""

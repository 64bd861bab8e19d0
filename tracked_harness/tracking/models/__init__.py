"""Saved models in a store and its registry."""

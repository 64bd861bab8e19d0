"""Carries a plan out, and publishes it."""

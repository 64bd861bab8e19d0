"""Reaching a store, and leaving the caller's MLflow as it was."""

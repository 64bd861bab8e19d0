"""Metrics that are not built in: scikit-learn's, and the user's own."""

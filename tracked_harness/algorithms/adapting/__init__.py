"""Fits the table and the labels to what an estimator can take."""

"""Cells → numbers, dates and labels."""

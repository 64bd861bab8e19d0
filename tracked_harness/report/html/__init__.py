"""The report, and the notebook's view."""

"""What else a reader should know of the table, the splits or the metric."""

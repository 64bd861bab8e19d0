"""One algorithm on one split."""

"""What `verify` holds a study against."""

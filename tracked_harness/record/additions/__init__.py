"""What is added to a study after its seal."""

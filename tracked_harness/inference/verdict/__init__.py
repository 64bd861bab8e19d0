"""What the comparison recommends."""

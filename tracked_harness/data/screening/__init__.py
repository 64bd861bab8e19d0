"""What one column's name and values show it to be."""

"""What can be compared, and how one fit is made."""

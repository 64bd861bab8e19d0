"""How good the default recommendation is, and how honest the ensemble's score."""

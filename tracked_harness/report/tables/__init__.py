"""The tables that every view lays out."""

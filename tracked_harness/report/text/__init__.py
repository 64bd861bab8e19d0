"""Sentences and tables, as plain text that every view lays out."""

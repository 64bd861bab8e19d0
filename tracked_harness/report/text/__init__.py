"""Sentences, as plain text that every view lays out."""

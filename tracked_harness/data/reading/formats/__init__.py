"""Bytes of each format → columns that are not yet typed."""

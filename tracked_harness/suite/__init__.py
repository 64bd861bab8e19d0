"""A study of each of many tables, under one run with a verdict over them all."""

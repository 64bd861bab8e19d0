"""Measurements behind docs/benchmarks.md. Run them all with `make bench`, on an otherwise idle machine."""

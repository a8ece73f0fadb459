"""Benchmarks of Bayescope against peer libraries. Run with `make bench`."""

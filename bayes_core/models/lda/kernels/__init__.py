"""Numba helpers for LDA. A table has one row per word or document and one column per topic, padded to `WIDTH`."""

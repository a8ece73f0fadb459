"""Numerical kernels on blocks of rows. The last axis of an array indexes the rows of a block."""

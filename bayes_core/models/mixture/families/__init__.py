"""Conjugate families, and the protocols that the algorithms require of them."""

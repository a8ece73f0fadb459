"""Summaries of fitted topics: relevant words, a 2-D embedding, representative documents and shares by group."""

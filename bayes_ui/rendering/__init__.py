"""Blocks, charts and marks, and their rendering as HTML and widgets."""

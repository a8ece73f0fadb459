"""From a grid of cells to a role for every row."""

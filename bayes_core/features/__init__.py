"""Feature maps that turn the columns of X into the terms of a generalised linear model."""

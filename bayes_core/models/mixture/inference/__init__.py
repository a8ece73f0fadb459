"""The mixture algorithms, each written once for any family."""

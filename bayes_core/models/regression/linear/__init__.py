"""Linear regression with Gaussian or Student-t noise."""

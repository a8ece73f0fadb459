"""The logistic regression page's scene, results and equations."""

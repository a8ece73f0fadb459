"""Sources of data, and the recipes that turn them into datasets."""

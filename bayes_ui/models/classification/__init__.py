"""Data sources, charts and results shared by the classifier pages."""

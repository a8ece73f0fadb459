"""Home, and a declaration of each model's page."""

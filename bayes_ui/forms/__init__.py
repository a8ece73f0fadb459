"""Declarative controls, and the widgets and URL parameters that they drive."""

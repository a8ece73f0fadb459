"""Diagnostics, verdicts, grid search, label alignment and classifier evaluation."""

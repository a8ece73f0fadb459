"""Simulation-based calibration, interval coverage and model selection."""

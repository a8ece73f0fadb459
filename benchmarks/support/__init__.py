"""Timers, app drivers and peer programs for the benchmarks."""

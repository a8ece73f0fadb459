"""Background jobs, their scheduling and progress, and parallel fits."""

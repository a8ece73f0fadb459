"""The shell that every model's page shares, and the state of a session."""

"""The estimator base class, the states that algorithms yield, and input validation."""

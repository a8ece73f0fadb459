"""The controls, scenes, results and maths of the Binomial-Beta-Poisson page."""

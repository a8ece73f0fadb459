"""The controls, scene, results and maths of each model's page."""

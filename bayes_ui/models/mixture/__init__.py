"""The controls, scene, results and maths of the two mixture pages."""

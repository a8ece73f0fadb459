"""The SVM page's controls, scene, results and maths."""

"""The linear and count regression pages: their data, controls, scene, results and equations."""

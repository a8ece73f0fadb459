"""The LDA page's controls, scenes, results and equations."""

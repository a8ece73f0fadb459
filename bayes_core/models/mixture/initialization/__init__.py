"""What a fit derives from the data before its first iteration: default priors and initial labels."""

"""The latent class page."""

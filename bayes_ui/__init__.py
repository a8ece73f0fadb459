"""The page shell, the player and the figures."""

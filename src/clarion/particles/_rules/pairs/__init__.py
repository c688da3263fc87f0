"""Rules that run for pairs of particles: neighbours in a hashed grid, or all pairs."""

"""A liquid, by smoothed-particle hydrodynamics."""

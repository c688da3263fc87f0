"""Rules that run for pairs of particles: neighbours in a hashed grid, or all pairs.

A pair rule is a pass of its own, ahead of the step. It copies the fields that its code names, and sorts the copies on a
grid that needs no bounds. A GPU tiles all pairs through local memory, and a CPU lists each particle's neighbours first.
"""

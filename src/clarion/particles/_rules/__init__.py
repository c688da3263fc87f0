"""Rules: statements that run on a particle at its birth, in each step, at a collision and at its death."""

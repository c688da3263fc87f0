"""Rules: statements that run on a particle at its birth, in each step, at a collision and at its death.

rules.cl loads the whole particle, calls the rules, and stores only what has changed. The compiler drops the rest.
"""

"""An incompressible liquid, by the affine particle-in-cell method.

Particles are sorted by cell. A step transfers them to the grid, solves for pressure and viscosity, and transfers back.
Sums on the grid are integers, so their order does not matter. Only the tiles of 8³ cells that particles reach are
worked on. The engine divides time into whole steps, so births, rules and bodies need no substeps of their own.
"""

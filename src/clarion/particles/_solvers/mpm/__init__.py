"""Sand, snow and jelly, by the material point method.

Particles are sorted once a step, and copied into blocks of 4³ cells. A substep is two launches: one over the blocks,
which sums in local memory, and one over the nodes that it touched. Those kernels need nothing of the system, so all
systems share them. A node by a thin wall has a ghost node for the far side. Rigid bodies respond to the nodes on the
device, in every substep.
"""

"""The parts that fluids and flocks share, as models whose particles act on their neighbours.

Positions and velocities are kept in the order of the neighbour grid. Each carries its slot, where its age, colour and
id stay. Each substep sorts and moves the particles, with the same force and collider code as other models. A visitor
runs afterwards, in a pass of its own.
"""

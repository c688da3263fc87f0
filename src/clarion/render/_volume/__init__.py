"""The volume renderer, which draws gases.

A gas is laid over linear light by depth, so its film is always linear. illuminate.cl first lights the cells: the sun by
one sheared sweep, and the sky and the flame on blocks of 4³ cells. Those blocks also let rays skip empty space. Rays
are cast about twice across a cell, and only pixels at edges cast their own.

Opaque particles are drawn first. Blended ones are drawn last, dimmed through a coarse buffer of depth slices. The
colliders' surfaces are recorded, so a still scene is relit without casting its rays again.
"""

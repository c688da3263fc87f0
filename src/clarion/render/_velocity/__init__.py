"""The velocity layer: how far what each pixel shows has moved since the last frame.

It is a pass of its own, after the picture. Each particle claims the pixels whose depth it explains best, so one kernel
serves every mode. Colliders and solids bring their own velocities.
"""

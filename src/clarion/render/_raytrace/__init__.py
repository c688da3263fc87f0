"""The ray tracer.

Beside particles, solids join the colliders' layer. Their light converges in a film of its own, and each view casts one
ray a pixel for their depth.
"""

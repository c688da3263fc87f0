"""Spray, foam and bubbles, which a liquid makes and carries.

The model derives from `Linked`, as an event emitter does, so it steps after its liquid.
"""

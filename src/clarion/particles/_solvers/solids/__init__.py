"""Colliders and the tank, as the walls of a staggered grid."""

"""Smoke and fire on a grid."""

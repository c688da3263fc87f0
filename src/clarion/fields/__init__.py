"""Staggered grids and the solvers that work on them. They are shared within Clarion, and are not public API."""

"""Smoke and fire on a grid.

Fields are kept at the cells' centres, four to a vector, so one trace and one stencil serve them all. Only the
projection uses the faces. Emitters are sampled as for births, and their deposits are integer sums and maxima. The
pressure matrix is rebuilt only when a wall moves.
"""

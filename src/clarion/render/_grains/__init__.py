"""Draws particles as lit and shadowed grains, such as sand and snow.

Each particle is lit from a pyramid of density grids and the sun's depth map, so the cost of light does not grow with
the picture. The colliders' layer is kept while they stand still, and a last pass darkens it. Beside a liquid, grains
join that layer.
"""

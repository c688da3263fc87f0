"""Blender's matrices as the engine's transforms."""

from typing import Any

from mathutils import Matrix

_LEAST_SCALE = 1e-6  # replaces a scale of 0, which animators use to hide things but which has no inverse


def transform(matrix: Any) -> tuple[tuple[float, ...], ...]:
    if min(map(abs, matrix.to_scale())) < _LEAST_SCALE:
        position, rotation, scale = matrix.decompose()
        matrix = Matrix.LocRotScale(position, rotation, [max(abs(each), _LEAST_SCALE) for each in scale])
    return tuple(map(tuple, matrix))

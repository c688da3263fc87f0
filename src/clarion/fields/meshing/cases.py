"""Derives the triangles of the 256 cases of marching cubes (Lorensen and Cline 1987).

A cube's corner is numbered x + 2 y + 4 z. An edge is numbered by its low corner, plus 8 times its axis.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Triangle = tuple[int, int, int]

# Each face's corners, anticlockwise as seen from outside the cube.
_FACES = (0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6)


@functools.cache
def triangle_table() -> NDArray[np.uint8]:
    """A row of 16 for each set of corners in the liquid: the number of triangles, and then three edges for each."""
    table = np.zeros((256, 16), np.uint8)
    for case, row in enumerate(table):
        triangles = [each for loop in _loops(case) for each in min(_triangulations(loop), key=_perimeters)]
        row[: 1 + 3 * len(triangles)] = len(triangles), *itertools.chain(*triangles)
    return table


def _edge(corner: int, other: int) -> int:
    return min(corner, other) + 8 * ((corner ^ other) >> 1)


def _sides(face: Sequence[int]) -> list[tuple[int, int]]:
    return list(itertools.pairwise((*face, face[0])))


_FACE_EDGES = [{_edge(*side) for side in _sides(face)} for face in _FACES]


def _loops(case: int) -> Iterator[list[int]]:
    """The outlines of the surface on the cube's faces, anticlockwise as seen from the air.

    An outline cuts off a face's corners that are in the air. So diagonal corners in the liquid are joined, which keeps
    thin sheets whole, and the two cubes that share a face agree about it.
    """
    following = {}
    for face in _FACES:
        crossed = [(a, b) for a, b in _sides(face) if (case >> a ^ case >> b) & 1]
        for before, side in zip(crossed[-1:] + crossed, crossed, strict=False):
            if case >> side[1] & 1:
                following[_edge(*side)] = _edge(*before)
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield loop


def _triangulations(loop: Sequence[int]) -> Iterator[list[Triangle]]:
    """Those with no diagonal in a face of the cube, where the next cube might put the same one."""
    if len(loop) < 3:
        yield []
        return
    for apex in range(1, len(loop) - 1):
        parts = loop[: apex + 1], loop[apex:]
        if not any(len(part) > 2 and {part[0], part[-1]} <= face for part in parts for face in _FACE_EDGES):
            for left, right in itertools.product(*map(_triangulations, parts)):
                yield [*left, (loop[0], loop[apex], loop[-1]), *right]


def _perimeters(triangles: Sequence[Triangle]) -> float:
    return round(sum(math.dist(_middle(a), _middle(b)) for each in triangles for a, b in _sides(each)), 6)


@functools.cache
def _middle(edge: int) -> list[float]:
    return [0.5 if axis == edge >> 3 else edge >> axis & 1 for axis in range(3)]

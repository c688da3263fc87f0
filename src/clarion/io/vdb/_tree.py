"""Turns a dense array into OpenVDB's standard tree: a root, two levels of internal nodes, and leaves of 8³ voxels."""

import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clarion.io.vdb._blosc import compressed, uncompressed

_LEAF, _LOWER, _UPPER = 8, 16, 32  # the children along each side of a node
_ONLY_ACTIVE_VALUES = b"\0"  # says that a node's inactive values are all the background
_BATCH = 256  # the leaves that are compressed at a time, which fit in the processor's cache


class Tree:
    """A voxel is active, and is stored, if it is not zero, which is the background."""

    def __init__(self, values: NDArray[np.float32], where: NDArray[np.bool_] | None) -> None:
        """`values` is indexed by x, y, z and component."""
        self._background = np.zeros(values.shape[3], "<f4")
        active = values[..., 0] != 0
        for component in range(1, values.shape[3]):
            active |= values[..., component] != 0
        if where is not None:
            active &= where
        self.voxel_count = int(np.count_nonzero(active))
        self.bounds = _bounds(active)
        self._values, self._active = _by_leaf(values), _by_leaf(active)
        leaves = np.argwhere(self._active.any(axis=(3, 4, 5)))
        # The file lists each node's children by x, then y, then z.
        self._leaves = leaves[np.lexsort(np.hstack([leaves // (_LOWER * _UPPER), leaves // _LOWER, leaves]).T[::-1])]
        masks = self._active[tuple(self._leaves.T)].reshape(-1, _LEAF**3)
        self._masks = [row.tobytes() for row in np.packbits(masks, axis=1, bitorder="little")]

    def topology(self) -> Iterator[bytes]:
        """The nodes, depth first, with which of each leaf's voxels are active."""
        uppers = _groups(self._leaves // (_LOWER * _UPPER), np.arange(len(self._leaves)))
        yield struct.pack("<i", 1) + self._background.tobytes() + struct.pack("<2i", 0, len(uppers))  # no tiles
        for upper, members in uppers:
            yield (upper * _LEAF * _LOWER * _UPPER).astype("<i4").tobytes()
            yield _internal_node(self._leaves[members] // _LOWER, _UPPER)
            for _, siblings in _groups(self._leaves[members] // _LOWER, members):
                yield _internal_node(self._leaves[siblings], _LOWER)
                yield from (self._masks[leaf] for leaf in siblings)

    def buffers(self) -> Iterator[bytes]:
        """The values of the leaves, in the topology's order."""
        for first in range(0, len(self._leaves), _BATCH):
            batch = tuple(self._leaves[first : first + _BATCH].T)
            active = self._active[batch].reshape(-1, _LEAF**3)
            values = self._values[batch].reshape(-1, len(self._background)).compress(active.ravel(), axis=0)
            frames = compressed(values, np.count_nonzero(active, axis=1))
            masks = self._masks[first : first + _BATCH]
            yield b"".join([mask + _ONLY_ACTIVE_VALUES + frame for mask, frame in zip(masks, frames, strict=True)])


def _by_leaf(array: NDArray[np.generic]) -> NDArray[np.generic]:
    """The array, indexed by a leaf's x, y and z, and then by a voxel's within it."""
    padding = [(0, -length % _LEAF * (axis < 3)) for axis, length in enumerate(array.shape)]
    array = np.pad(array, padding)
    sides = [side for length in array.shape[:3] for side in (length // _LEAF, _LEAF)]
    return np.moveaxis(array.reshape(*sides, *array.shape[3:]), (2, 4), (1, 2))


def _bounds(active: NDArray[np.bool_]) -> tuple[list[int], list[int]]:
    """The lowest and highest index of an active voxel. With none, they are those of OpenVDB's empty box."""
    used = [np.flatnonzero(active.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not len(used[0]):
        return [2**31 - 1] * 3, [-(2**31)] * 3
    return [int(each[0]) for each in used], [int(each[-1]) for each in used]


def _groups(keys: NDArray[np.intp], members: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Each distinct row of the sorted `keys`, with its members."""
    distinct, starts = np.unique(keys, axis=0, return_index=True)
    return list(zip(distinct, np.split(members, starts)[1:], strict=True))


def _internal_node(children: NDArray[np.intp], side: int) -> bytes:
    """Its mask of children, an empty mask of tiles, and so no values."""
    mask = np.zeros((side,) * 3, bool)
    mask[tuple((children % side).T)] = True
    bits = np.packbits(mask, bitorder="little").tobytes()
    return bits + bytes(len(bits)) + _ONLY_ACTIVE_VALUES + uncompressed(b"")

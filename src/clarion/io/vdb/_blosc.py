"""Compresses the values of a tree's leaves as Blosc frames of LZ4, which is how OpenVDB stores them.

A frame holds the first byte of every float, then the second, and so on. Only the last of those four streams, which has
the signs and exponents, is compressed. The mantissas are close to noise, so that saves most of what can be saved.

LZ4 is used because Blender's Blosc lacks zlib, and OpenVDB's own zlib mode is slow.
"""

import struct
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_FEWEST_FLOATS = 128  # Blosc does not split a shorter block into streams.
_SHUFFLED_LZ4 = 1 | 1 << 5
# OpenVDB's size of the frame; Blosc's two versions, flags, item size and three sizes; where its one block starts.
_HEADER = struct.Struct("<q4B3ii")
_SIZE = struct.Struct("<i")
_SHORTEST_MATCH, _LAST_LITERALS = 4, 12  # LZ4's rules


def uncompressed(data: bytes) -> bytes:
    return struct.pack("<q", -len(data)) + data


def compressed(values: NDArray[np.float32], counts: NDArray[np.intp]) -> Iterator[bytes]:
    """A frame for each leaf. `values` has a row for each voxel, and `counts` says how many each leaf has."""
    floats, components = values.ravel(), values.shape[1]
    ends = np.cumsum(counts) * components
    low, middle, high, exponents = (stream.tobytes() for stream in floats.view("u1").reshape(-1, 4).T)
    blocks = _lz4_blocks(np.frombuffer(exponents, "u1"), ends, components)
    for (start, stop), block in zip(pairwise([0, *ends.tolist()]), blocks, strict=True):
        count = stop - start
        if count < _FEWEST_FLOATS or len(block) >= count:
            yield uncompressed(floats[start:stop].tobytes())
            continue
        first, whole = _HEADER.size - 8, _SIZE.pack(count)
        size = first + 4 * _SIZE.size + 3 * count + len(block)
        header = _HEADER.pack(size, 2, 1, _SHUFFLED_LZ4, 4, 4 * count, 4 * count, size, first)
        mantissas = whole.join((header, low[start:stop], middle[start:stop], high[start:stop]))
        yield mantissas + _SIZE.pack(len(block)) + block


def _lz4_blocks(data: NDArray[np.uint8], ends: NDArray[np.intp], period: int) -> list[bytes]:
    """A block for each piece of `data`. It matches only the bytes `period` before, which NumPy does quickly."""
    repeats = np.zeros(len(data) + 1, bool)
    repeats[period:-1] = data[period:] == data[:-period]
    repeats[np.clip(ends[:, None] + np.arange(-_LAST_LITERALS, period), 0, len(data))] = False
    runs = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2) + 1
    runs = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_MATCH]
    # A sequence is a token, some literals and a match. The last of a block has no match.
    lasts = np.searchsorted(runs[:, 0], ends)
    starts, stops = np.insert(runs, lasts, ends[:, None], axis=0).T
    lasts += np.arange(len(ends))
    sources = np.r_[0, stops[:-1]]
    literals, matches, has_match = starts - sources, np.maximum(stops - starts - _SHORTEST_MATCH, 0), stops > starts
    # A length of 15 or more goes on after the token, as bytes of 255 and then the rest.
    more_literals, more_matches = (literals + 240) // 255, (matches + 240) // 255
    sizes = 1 + more_literals + literals + 2 * has_match + more_matches
    after = np.cumsum(sizes)
    tokens = after - sizes
    out = np.full(after[-1], 255, "u1")
    out[tokens] = np.minimum(literals, 15) << 4 | np.minimum(matches, 15)
    out[(tokens + more_literals)[literals >= 15]] = (literals[literals >= 15] - 15) % 255
    out[after[matches >= 15] - 1] = (matches[matches >= 15] - 15) % 255
    offsets = (after - more_matches - 2)[has_match]
    out[offsets], out[offsets + 1] = period, 0
    within = np.arange(literals.sum()) - np.repeat(np.cumsum(literals) - literals, literals)
    out[np.repeat(tokens + 1 + more_literals, literals) + within] = data[np.repeat(sources, literals) + within]
    encoded = out.tobytes()
    return [encoded[start:stop] for start, stop in pairwise([0, *after[lasts].tolist()])]

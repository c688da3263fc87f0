"""Any 2D data as one kind of thing: a device buffer of cells, each of one to four numbers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context, Image
from clarion.compute.checks import as_count
from clarion.compute.memory_state import is_pyopencl_array, stored_format
from clarion.errors import ArgumentError
from clarion.types.convert import describe
from clarion.types.datatype import TypeLike, as_type


class Cells(NamedTuple):
    data: Buffer
    width: int
    height: int
    channels: int
    stride: int  # numbers from one cell to the next, with any padding
    is_bgra: bool = False


class CellReader:
    """A Buffer is read in place. An Image or an array is copied to a staging buffer, which is reused."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._staging: Buffer | None = None

    def read(self, picture: object, layer: int | None) -> Cells:
        if is_pyopencl_array(picture):
            picture = Buffer.from_pyopencl(self._ctx, picture)
        if not isinstance(picture, Buffer | Image | np.ndarray):
            raise ArgumentError(f"expected a Buffer, an Image or a NumPy array, got {describe(picture)}")
        if not isinstance(picture, np.ndarray) and picture.context is not self._ctx:
            raise ArgumentError(f"{picture} belongs to another context")
        if layer is not None and not (isinstance(picture, Image) and len(picture.size) == 3):
            raise ArgumentError(f"layer: only a 3d or a 2d_array Image has layers, not {describe(picture)}")
        if isinstance(picture, Image):
            return self._from_image(picture, layer)
        height, width, channels = _checked_shape(picture)
        if isinstance(picture, np.ndarray):
            return Cells(self._uploaded(picture), width, height, channels, channels)
        data = picture
        if picture.access == "write_only":  # Kernels may not read it, but a copy may.
            data = self._stage(picture.shape[: None if picture.type.lanes == 1 else -1], picture.type)
            picture.copy_to(data)
        return Cells(data, width, height, channels, 4 if picture.type.lanes == 3 else channels)

    def _from_image(self, image: Image, layer: int | None) -> Cells:
        width, height, depth = (*image.size, 1, 1)[:3]
        layer = depth // 2 if layer is None else as_count(layer, "layer")
        if layer >= depth:
            raise ArgumentError(f"layer: {image} has layers 0 to {depth - 1}, not {layer}")
        stride, axes = stored_format(image).channels, len(image.size)
        data = self._stage((height, width, stride), image.dtype)
        image.copy_to(data, offset=(0, 0, layer)[:axes], size=(width, height, 1)[:axes])
        return Cells(data, width, height, image.format.channels, stride, image.format == "bgra8")

    def _uploaded(self, array: NDArray[Any]) -> Buffer:
        if np.ma.is_masked(array):
            array = np.ma.filled(array.astype(np.result_type(array.dtype, "f4")), np.nan)
        kind, widest = array.dtype.kind, 8 if has_doubles(self._ctx) else 4
        if kind in "fc" and array.real.itemsize > widest:
            with np.errstate(over="ignore"):  # What is too large shows as infinite.
                array = array.astype(f"f{widest}" if kind == "f" else f"c{2 * widest}")
        data = self._stage(array.shape, array.dtype)
        data.write(np.asarray(array))
        return data

    def _stage(self, shape: tuple[int, ...], element: TypeLike) -> Buffer:
        type, last = as_type(element), self._staging
        if last is None or last.type != type or last.shape != shape + type.dtype.shape:
            last = self._staging = self._ctx.empty(shape, type)
        return last


def has_doubles(ctx: Context) -> bool:
    return "cl_khr_fp64" in ctx.device.extensions


def _checked_shape(picture: Buffer | NDArray[Any]) -> tuple[int, int, int]:
    shape, is_vectors = picture.shape, isinstance(picture, Buffer) and picture.type.lanes > 1
    if len(shape) == 2 and not is_vectors:
        shape = (*shape, 1)
    if len(shape) != 3 or 0 in shape or shape[2] > 4:
        rows = f", which is a row of {picture.type}" if isinstance(picture, Buffer) and is_vectors else ""
        raise ArgumentError(
            f"a picture's shape is (height, width), or (height, width, channels) with 1 to 4 channels, "
            f"not {picture.shape}{rows if len(shape) == 2 else ''}"
        )
    if picture.dtype.kind not in "biufc":
        raise ArgumentError(f"a picture holds numbers, not {picture.dtype}")
    return shape[0], shape[1], shape[2]

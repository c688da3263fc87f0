"""A kernel that paints every pixel, and is rebuilt when its file is saved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

from clarion.compute import Buffer, Context, Image, Kernel, Program
from clarion.compute.checks import as_count
from clarion.errors import ArgumentError, BuildError, Error
from clarion.render._camera.camera import Camera, View, aim
from clarion.render._camera.extent import Extent
from clarion.render._checks import is_paintable
from clarion.render._pixel_kernel.pixel_inputs import as_argument, camera_values, is_picture, read_signature
from clarion.render._pixel_kernel.source_watch import SourceWatch
from clarion.types import DataType
from clarion.types.convert import describe

_SUBJECT = Extent.ball()  # what a camera without a position looks at
_CPU_GROUP = 32


class PixelKernel:
    """Runs a file's kernel once for each pixel, giving it the time, size, mouse or camera that its parameters name.

    The file must build at first. After that, `error` says why the last save did not, and the kernel before it stays.
    """

    def __init__(self, ctx: Context, path: str | PathLike[str]) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"ctx must be a clarion.Context, not {describe(ctx)}")
        if not isinstance(path, str | PathLike):
            raise ArgumentError(f"path must name a .cl file, not {describe(path)}")
        self.context = ctx
        self.path = Path(path)
        self.error: str | None = None
        self._pixels: Buffer | None = None
        self._watch = SourceWatch(self.path)
        self._load()

    @property
    def wants_camera(self) -> bool:
        """Whether the running kernel takes the camera. A save can change this."""
        return any(name.startswith("camera") for name in self._inputs)

    def refresh(self) -> bool:
        """Rebuild if the file or one of its headers was saved. True if a new kernel took over. Call it each frame."""
        if not self._watch.was_saved():
            return False
        try:
            self._load()
        except Error as error:
            self.error = str(error)
            return False
        self.error = None
        return True

    def draw(
        self,
        target: Image,
        time: float = 0.0,
        frame: int = 0,
        mouse: tuple[float, float, bool] = (0.0, 0.0, False),
        camera: Camera | View | None = None,
    ) -> None:
        """Queue the painting of a 2D image, whose row 0 is the top. `mouse` is a column, a row and the button."""
        if not is_paintable(target):
            raise ArgumentError(f"target must be a 2d Image in a format such as rgba8, not {describe(target)}")
        if not isinstance(camera, Camera | View | None):
            raise ArgumentError(f"camera must be a render.Camera or a render.View, not {describe(camera)}")
        (seconds,) = _numbers([time], 1, f"time must be a finite number, not {describe(time)}")
        x, y, pressed = _numbers(mouse, 3, "mouse must be three finite numbers: (x, y, pressed)")
        width, height = target.size
        values: dict[str, Sequence[float]] = {
            "time": (seconds,),
            "frame": (as_count(frame, "frame"),),
            "size": (width, height),
            "width": (width,),
            "height": (height,),
            "mouse": (x, y, float(pressed != 0), 0.0),
        }
        if self.wants_camera:
            view = camera if isinstance(camera, View) else aim(camera or Camera(), (width, height), seconds, _SUBJECT)
            values |= camera_values(view, height)
        arguments = {name: as_argument(values[name], type) for name, type in self._inputs.items()}

        # PoCL compiles a kernel anew for each shape of group. If it chose the shape, each resize would compile.
        group = (math.gcd(width, _CPU_GROUP), 1) if self._fixes_group else None
        paint, type = self._kernel.over(target.size, group), self._picture.type
        if type is None:
            paint(**arguments, **{self._picture.name: target})
        else:
            pixels = self._buffer((height, width), type)
            paint(**arguments, **{self._picture.name: pixels})
            self._copiers[f"from_{type}"].over(target.size, group)(pixels, target)

    def _load(self) -> None:
        """Changes nothing unless the new kernel can run."""
        program = self.context.program(self.path)
        try:
            kernel = _choose(program, self.path.stem)
            picture, inputs = read_signature(kernel)
            if kernel.required_group:
                raise BuildError(f"kernel {kernel.name} must run at any size: remove its reqd_work_group_size")
            if (needed := kernel.local_memory) > (limit := self.context.device.local_memory):  # now, not at a draw
                raise BuildError(
                    f"kernel {kernel.name} declares {needed:,} bytes of local memory, but the device has {limit:,}"
                )
        except (ArgumentError, BuildError) as error:
            raise BuildError(f"{self.path}: {error}") from None
        self._kernel, self._picture, self._inputs = kernel, picture, inputs
        self._fixes_group = self.context.device.kind == "cpu" and kernel.max_group >= _CPU_GROUP

    def _buffer(self, shape: tuple[int, int], type: DataType) -> Buffer:
        if self._pixels is None or (self._pixels.shape[:2], self._pixels.type) != (shape, type):
            self._pixels = self.context.zeros(shape, type)
        return self._pixels

    @cached_property
    def _copiers(self) -> Program:
        return self.context.program(Path(__file__).with_name("pixels.cl"))


def _choose(program: Program, stem: str) -> Kernel:
    names = list(program)
    if not names:
        raise BuildError("there is no kernel in it")
    painters = [name for name in names if any(map(is_picture, program[name].parameters))]
    for choice in names, {"main"} & {*names}, {stem.replace("-", "_")} & {*names}, painters:
        if len(choice) == 1:
            return program[next(iter(choice))]
    raise BuildError(f"it has the kernels {', '.join(names)}: name the one to run `main`, or like the file")


def _numbers(values: Sequence[float], count: int, message: str) -> list[float]:
    try:
        if len(values) == count and all(map(math.isfinite, values)):
            return [float(value) for value in values]
    except (TypeError, OverflowError):
        pass
    raise ArgumentError(message)

"""A kernel that paints every pixel, and is rebuilt when its file is saved."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import MappingProxyType

from clarion.compute import Buffer, Context, Image, Kernel, KernelParameter, Program
from clarion.compute.checks import as_count
from clarion.compute.sources import kernel_source, read_source, source_files
from clarion.errors import ArgumentError, BuildError, Error
from clarion.render._camera.camera import Camera, View, aim
from clarion.render._camera.extent import Extent
from clarion.render._checks import is_paintable
from clarion.render._pixel_kernel.pixel_inputs import as_argument, camera_values, is_picture, read_signature
from clarion.render._pixel_kernel.slider_comments import read_sliders
from clarion.render._pixel_kernel.source_watch import SourceWatch
from clarion.render.slider import Slider, canvas_sliders
from clarion.types import DataType
from clarion.types.convert import describe

_SUBJECT = Extent.ball()  # what a camera without a position looks at
_CPU_GROUP = 32
_PREVIEW = 640, 360


class PixelKernel:
    """Runs a kernel once for each pixel of an image, and rebuilds it when its file is saved.

    `path` is a `.cl` file, or a `Kernel` that is already built. Of several kernels in a file, it runs `main`, or else
    the one named like the file, or else the only one that takes a picture. The file must build at first. If a later
    save does not build, `error` says why, and the last good kernel stays.

    The kernel gets these parameters by name:

    - `float time`
    - `frame`, `width` and `height`, as any scalar type, and `size`, as any vector of 2
    - `mouse`, as any vector of 2 to 4: the column, the row, 1 while the button is down, and 0
    - `camera_position`, `camera_forward`, `camera_right` and `camera_up`, as `float3` or `float4`
    - `float camera_focal`, the focal length in pixels
    - `float16 camera`, with the position in `.s012`, the focal length in `.s3`, forward in `.s456`, right in `.s89a`
      and up in `.scde`

    Its other parameters become `sliders`. Without a `// slider` comment, a float is 0.5 from 0 to 1, and an integer is
    1 from 0 to 10. A `float3` or `float4` with "color" in its name is white. A slider keeps its value when the file is
    saved, unless its default has changed.
    """

    def __init__(self, ctx: Context, path: str | PathLike[str] | Kernel) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"ctx must be a clarion.Context, not {describe(ctx)}")
        if not isinstance(path, str | PathLike | Kernel):
            raise ArgumentError(f"path must name a .cl file, or be a Kernel, not {describe(path)}")
        if isinstance(path, Kernel) and path.context is not ctx:
            raise ArgumentError(f"kernel {path.name} belongs to another context")
        self.context = ctx
        self._source = path if isinstance(path, Kernel) else Path(path)
        self.path = self._source if isinstance(self._source, Path) else None
        self.error: str | None = None
        self._pixels: Buffer | None = None
        self._known_sliders: dict[str, Slider] = {}  # also those that a save has taken away
        self._target: Image | None = None
        self._watch = self.path and SourceWatch(self.path)
        self._load()

    @property
    def wants_camera(self) -> bool:
        """Whether the running kernel takes the camera. A save can change this."""
        return any(name.startswith("camera") for name in self._inputs)

    @property
    def sliders(self) -> Mapping[str, Slider]:
        """The running kernel's extra parameters, by name. `draw` gives each its slider's `value`."""
        return self._sliders

    def refresh(self) -> bool:
        """Rebuilds the kernel if its file or a header was saved, and returns whether a new kernel took over.

        It is cheap enough to call in each frame, as it only reads timestamps until something is saved.
        """
        if not self._watch or not self._watch.was_saved():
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
        """Queues the painting of a 2D image, whose format is normalised or float.

        Row 0 is the top. `mouse` is a column, a row and whether the button is down. `camera` is a `View`, or a `Camera`
        with no shutter or aperture.
        """
        if not is_paintable(target):
            raise ArgumentError(f"target must be a 2d Image in a format such as rgba8, not {describe(target)}")
        if not isinstance(camera, Camera | View | None):
            raise ArgumentError(f"camera must be a render.Camera or a render.View, not {describe(camera)}")
        if isinstance(camera, Camera) and (camera.shutter or camera.aperture):
            raise ArgumentError("camera: a pixel kernel casts its own rays, so it cannot have a shutter or an aperture")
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
        for name, declared in self._slider_types.items():
            value = self._sliders[name].value
            arguments[name] = as_argument(value if declared.lanes > 1 else (float(value),), declared)
        if (shown := canvas_sliders.get()) is not None:
            shown.borrow(self, self._sliders)

        # PoCL compiles a kernel anew for each shape of group. If it chose the shape, each resize would compile.
        group = (math.gcd(width, _CPU_GROUP), 1) if self._fixes_group else None
        paint, type = self._kernel.over(target.size, group), self._picture.type
        if type is None:
            paint(**arguments, **{self._picture.name: target})
        else:
            pixels = self._buffer((height, width), type)
            paint(**arguments, **{self._picture.name: pixels})
            self._copiers[f"from_{type}"].over(target.size, group)(pixels, target)
        self._target = target

    def _repr_png_(self) -> bytes | None:
        """Shows the image that it last painted in Jupyter, or else its first frame."""
        if self._target is None:
            self.draw(self.context.empty_image(_PREVIEW, "rgba8"), mouse=(_PREVIEW[0] / 2, _PREVIEW[1] / 2, False))
        return self._target._repr_png_() if self._target else None

    def _load(self) -> None:
        """Changes nothing unless the new kernel can run."""
        if isinstance(source := self._source, Kernel):
            kernel, sources = source, {"": kernel_source(source)}
            others = set(re.findall(r"(\w+)\s*[,)]", sources[""]))  # all that may be another kernel's parameter
            picture, inputs, slider_types = _checked_signature(kernel)
        else:
            program = self.context.program(source)
            try:
                kernel = _choose(program, source.stem)
                picture, inputs, slider_types = _checked_signature(kernel)
            except (ArgumentError, BuildError) as error:
                raise BuildError(f"{source}: {error}") from None
            sources = {str(path): read_source(path) for path in source_files(source) if path.is_file()}
            others = {each.name for name in program if name != kernel.name for each in program[name].parameters}
        self._adopt_sliders(read_sliders(sources, slider_types, others))
        self._kernel, self._picture, self._inputs, self._slider_types = kernel, picture, inputs, slider_types
        self._fixes_group = self.context.device.kind == "cpu" and kernel.max_group >= _CPU_GROUP

    def _adopt_sliders(self, sliders: dict[str, Slider]) -> None:
        """A slider keeps its value, within its new limits, unless the save gave it another default."""
        for name, new in sliders.items():
            old = self._known_sliders.get(name)
            if old is not None and (old.kind, old.default) == (new.kind, new.default):
                old._set_limits(new.low, new.high)
                sliders[name] = old
        self._known_sliders |= sliders
        self._sliders = MappingProxyType(sliders)

    def _buffer(self, shape: tuple[int, int], type: DataType) -> Buffer:
        if self._pixels is None or (self._pixels.shape[:2], self._pixels.type) != (shape, type):
            self._pixels = self.context.zeros(shape, type)
        return self._pixels

    @cached_property
    def _copiers(self) -> Program:
        return self.context.program(Path(__file__).with_name("pixels.cl"))


def _checked_signature(kernel: Kernel) -> tuple[KernelParameter, dict[str, DataType], dict[str, DataType]]:
    signature = read_signature(kernel)
    if kernel.required_group:
        raise BuildError(f"kernel {kernel.name} must run at any size: remove its reqd_work_group_size")
    if (needed := kernel.local_memory) > (limit := kernel.context.device.local_memory):  # now, not at a draw
        raise BuildError(
            f"kernel {kernel.name} declares {needed:,} bytes of local memory, but the device has {limit:,}"
        )
    return signature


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

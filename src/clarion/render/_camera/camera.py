"""The camera's settings, and the view that follows from them."""

import dataclasses
import functools
import math
import operator
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.records import Record, Vector, setting
from clarion.render._camera.extent import Extent

Shift = Annotated[float, msgspec.Meta(ge=-100, le=100)]
_Axis = tuple[float, float, float]


class Camera(Record):
    """A point of view, with a lens and a shutter: the `[camera]` table of a scene.

    Z is up, and angles are in degrees.

    Unless both `position` and `target` are given, the camera frames the emitters, the finite colliders, any gas's
    bounds and the bulk of the particles. The outermost 1.5% of particles count only if they are close to the rest. The
    camera moves out when the scene outgrows the frame. It moves in once the frame has been loose for 2.5 seconds, or
    for 12 with events.

    A new shot is framed and exposed at once, and waits for the device. One starts with the first frame, with a
    different list of systems, and when time goes back or jumps by more than half a second.

    The shutter is centred on the frame's time, as in Cycles. A frame lasts for the simulated time since the last one.
    After a pause or a jump in time it keeps its last length, which is 1/60 s at first. Particles' meshes spin and darts
    beat their wings during the exposure, but trails stay still. A turn of over 30 degrees in one frame, or a move
    longer than the distance to the target, is a cut and is not blurred.

    Blur keeps the picture's total light, and never changes the simulation. Out of focus, an additive particle becomes
    an even disc, while an additive streak or trail only widens.
    """

    position: Vector | None = setting(default=None, doc="Where the camera is; overrides azimuth and elevation.")
    target: Vector | None = setting(default=None, doc="The point in the middle of the picture.")
    fov: Annotated[float, msgspec.Meta(ge=0.01, le=170)] = setting(
        default=35.0, doc="Vertical field of view.", span=(10, 120)
    )
    azimuth: float = setting(default=35.0, doc="Angle about Z: 0 looks along +Y, 90 along -X.", span=(-180, 180))
    elevation: Annotated[float, msgspec.Meta(ge=-90, le=90)] = setting(
        default=15.0, doc="Angle above the target.", span=(-90, 90)
    )
    zoom: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)] = setting(
        default=1.0, doc="Divides the distance to the target.", span=(0.25, 4)
    )
    orbit: float = setting(default=0.0, doc="Degrees added to the azimuth in each simulated second.", span=(-90, 90))
    roll: float = setting(default=0.0, doc="Turns the camera anticlockwise about its line of sight.", span=(-180, 180))
    shift_x: Shift = setting(default=0.0, doc="Slides the frame right, in heights of the picture.", span=(-1, 1))
    shift_y: Shift = setting(default=0.0, doc="Slides it up. Unlike a tilt, it keeps uprights parallel.", span=(-1, 1))
    shutter: Annotated[float, msgspec.Meta(ge=0, le=360)] = setting(
        default=0.0, doc="Motion blur: the shutter angle. 180 exposes half of each frame, and 0 is off.", span=(0, 360)
    )
    aperture: Annotated[float, msgspec.Meta(ge=0, le=1000)] = setting(
        default=0.0,
        doc="Depth of field: the f-number, on a sensor whose longer side is 36 mm. Less blurs more, but 0 is off.",
        span=(0, 2),
    )
    focus: Annotated[float, msgspec.Meta(ge=0, le=1e12)] = setting(
        default=0.0, doc="The depth in metres that is sharp, with an aperture; 0 is that of the target.", span=(0, 30)
    )


@dataclasses.dataclass(frozen=True, eq=False)
class View:
    """What a camera sees in a picture of a given size. A renderer's `view` is that of its last frame."""

    position: Vector
    target: Vector
    size: tuple[int, int]
    focal: float
    """Pixels covered by 1 m at a depth of 1 m."""
    matrix: NDArray[np.float64]
    """3x4, from (x, y, z, 1) to (column * depth, row * depth, depth). The top left corner is (0, 0)."""

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """Column, row and depth of each point. Points with a depth of 0 or less are behind the camera."""
        projected: NDArray[np.float64] = np.asarray(points, "f8") @ self.matrix[:, :3].T + self.matrix[:, 3]
        projected[..., :2] /= projected[..., 2:]
        return projected

    def gl_matrix(self, near: float | None = None, far: float | None = None) -> NDArray[np.float32]:
        """The matrix from the world to OpenGL's clip space, ready to write to a `mat4` uniform.

        Depths run from `near` to `far`. By default, that is from a hundredth of the target's distance to 1,000 times
        it.
        """
        usual_near, usual_far = depth_range(self)
        near, far = usual_near if near is None else near, usual_far if far is None else far
        if not 0 < near < far < math.inf:
            raise ArgumentError(f"View.gl_matrix: expected 0 < near < far, got {near!r} and {far!r}")
        x, y, depth = self.matrix
        z = (depth * (far + near) - (0, 0, 0, 2 * far * near)) / (far - near)
        return np.stack([2 * x / self.size[0] - depth, depth - 2 * y / self.size[1], z, depth], axis=1).astype("f4")


def depth_range(view: View) -> tuple[float, float]:
    """The near and far depths of OpenGL's depth buffer, unless the user chooses others."""
    distance = target_distance(view)
    return distance / 100, distance * 1000


def pixel_rays(view: View) -> dict[str, Any]:
    """A kernel's fields for the ray through each pixel: from `eye`, along `corner + column * across + row * down`."""
    across, down, corner = map(tuple, np.linalg.inv(view.matrix[:, :3]).T.tolist())
    return {"eye": view.position, "across": across, "down": down, "corner": corner, "pixel": 1 / view.focal}


def matrix_rows(view: View) -> dict[str, Any]:
    """A kernel's fields for the rows of `View.matrix`."""
    return dict(zip(("to_x", "to_y", "to_depth"), map(tuple, view.matrix.tolist()), strict=True))


def target_distance(view: View) -> float:
    """The scale of what a view shows, which is never 0."""
    return math.dist(view.position, view.target) or 1.0


_distance = functools.lru_cache(4)(Extent.distance)  # an orbiting camera keeps its distance


def needs_extent(camera: Camera) -> bool:
    return camera.position is None or camera.target is None


def aim(camera: Camera, size: tuple[int, int], time: float, extent: Extent) -> View:
    """The view at a simulated time. It avoids NumPy, which is slow on single vectors, as it may run each frame."""
    width, height = size
    focal = height / 2 / math.tan(math.radians(camera.fov) / 2)
    target = camera.target or extent.center
    azimuth, elevation = math.radians(camera.azimuth), math.radians(camera.elevation)
    if camera.position is None:
        distance = _distance(extent, target, elevation, width / 2 / focal, height / 2 / focal)
    else:
        x, y, z = (a - b for a, b in zip(camera.position, target, strict=True))
        distance = math.hypot(x, y, z)
        if distance == 0 and camera.target is not None:
            raise ArgumentError(f"Camera.position and Camera.target are the same point, {target}")
        azimuth, elevation = math.atan2(x, -y) if x or y else 0.0, math.atan2(z, math.hypot(x, y))
    azimuth += math.radians(camera.orbit * time)
    distance /= camera.zoom

    sin_a, cos_a, sin_e, cos_e = math.sin(azimuth), math.cos(azimuth), math.sin(elevation), math.cos(elevation)
    ax, ay, az = -sin_a * cos_e, cos_a * cos_e, -sin_e  # ahead
    x, y, z = target[0] - distance * ax, target[1] - distance * ay, target[2] - distance * az

    right, down = (cos_a, sin_a, 0.0), (sin_a * sin_e, -cos_a * sin_e, -cos_e)
    if camera.roll:
        right, down = _turned(right, down, -camera.roll), _turned(down, right, camera.roll)
    middle_x, middle_y = width / 2 - camera.shift_x * height, height / 2 + camera.shift_y * height
    rows: list[float] = []
    for (dx, dy, dz), middle in (right, middle_x), (down, middle_y):
        a, b, c = focal * dx + middle * ax, focal * dy + middle * ay, focal * dz + middle * az
        rows += a, b, c, -(a * x + b * y + c * z)
    rows += ax, ay, az, -(ax * x + ay * y + az * z)
    return View((x, y, z), target, size, focal, np.array(rows).reshape(3, 4))


def _turned(axis: _Axis, toward: _Axis, degrees: float) -> _Axis:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return cos * axis[0] + sin * toward[0], cos * axis[1] + sin * toward[1], cos * axis[2] + sin * toward[2]


def view_axes(view: View) -> tuple[list[float], list[float], list[float]]:
    """Unit vectors to the right and down, and the ray through the picture's middle, to a depth of 1."""
    columns, rows, ahead = view.matrix[:, :3].tolist()
    column, row = (sum(map(operator.mul, each, ahead)) for each in (columns, rows))  # of the principal point
    right = [(c - column * a) / view.focal for c, a in zip(columns, ahead, strict=True)]
    down = [(r - row * a) / view.focal for r, a in zip(rows, ahead, strict=True)]
    across, below = (view.size[0] / 2 - column) / view.focal, (view.size[1] / 2 - row) / view.focal
    return right, down, [a + across * r + below * d for a, r, d in zip(ahead, right, down, strict=True)]

"""A user's program in the manual's styles. test_typing.py runs it, and checks it with mypy."""

from typing import Annotated, assert_type

import numpy as np
from numpy.typing import NDArray

import clarion
from clarion import particles, render


@clarion.struct
class Wind:
    velocity: clarion.float3
    history: clarion.float32[4]
    table: clarion.short[2, 2]
    count: int
    phase: np.float32
    drag: clarion.float32 = 0.1


@clarion.struct
class Weather:
    wind: Wind
    gusts: Annotated[NDArray[np.void], Wind[2]]
    pressure: Annotated[float, clarion.float64] = 1e5


ctx = clarion.Context()
wind = Wind((1, 0, 0), np.zeros(4), [[1, 2], [3, 4]], count=1, phase=np.float32(0))
wind.velocity[2] = 5
wind.drag = 2 * wind.drag
weather = Weather(wind, np.zeros(2, Wind))
assert_type(weather.pressure, float)

winds = ctx.buffer([wind, wind])
winds.write([wind])
winds.fill(wind)
ctx.buffer([{"wind": wind, "gusts": [wind, wind], "pressure": 0}], Weather)
ctx.zeros(1, Weather).write(weather)
ctx.buffer(np.zeros((2, 3), clarion.float32), clarion.float3)

here = np.array([0.0, 0.0, 1.0])
emitter = particles.BoxEmitter(position=here, size=[1, 2, 3], velocity=np.ones(3, "f4"), rate=100, color=[1, 0, 0])
emitter.position = here + 1
emitter.rotation = [0, 0, 90]
emitter.scale = here + 1
emitter.color = np.ones(4)
emitter.transform = np.eye(4)
height: float = emitter.position[2]

gravity = particles.Gravity(-9.8 * here)
floor = particles.PlaneCollider(normal=here)
flow = particles.Flow("wind", parameters={"wind": here, "gain": 2})
flock = particles.Flock(bounds=(-5 * np.ones(3), [5, 5, 5]), goal=here)
appearance = particles.Appearance(colors=["#ff0000", (0, 0, 1)], sizes=np.linspace(1, 0, 4), speed_range=[0, 5])
camera = render.Camera(position=here + 5, target=here)
camera.target = 2 * here
look = render.Look(background=np.zeros(3))


def mistakes() -> None:
    """Strict mypy reports an ignore that is not needed, so each of these must still be an error."""
    emitter.rate = "many"  # type: ignore[assignment]
    emitter.position[3]  # type: ignore[misc]
    particles.BoxEmitter(postion=here)  # type: ignore[call-arg]
    Wind(velocity=here)  # type: ignore[call-arg]
    wind.darg = 1  # type: ignore[attr-defined]

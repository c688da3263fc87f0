"""The built-in `lorenz` scene at 1080p, with a 180 degree shutter, and with a lens too."""

import numpy as np
from lorenz import checked, player
from timing import milliseconds, row, short

from clarion.render import Camera, Look, Splatter

APERTURE = 0.02  # blurs the near and far edges of the attractor by several pixels


def light(ctx, playing, **blur):
    """The linear light of the player's particles, at a fixed exposure."""
    view = playing.renderer.view
    look = Look(auto_exposure=False, glow=0, background=(0, 0, 0), point_size=1)
    splatter = Splatter(ctx, view.size, look, Camera(position=view.position, target=view.target, zoom=0.8, **blur))
    splatter.keep_layers()
    splatter.draw(playing.systems)
    return splatter.read_layers().color[..., :3].sum(axis=2, dtype="f8")


def frame_time(ctx, playing, **blur):
    """Blur must keep the light, and spread it."""
    for name, value in blur.items():
        setattr(playing.renderer.camera, name, value)
    time = milliseconds(ctx, playing.step, repeats=10 if ctx.device.kind == "gpu" else 1)
    checked(playing.systems[0], playing.step)
    assert (playing.renderer.read()[..., :3].max(axis=2) > 60).mean() > 0.01
    sharp, blurred = light(ctx, playing), light(ctx, playing, **blur)
    assert abs(blurred.sum() / sharp.sum() - 1) < 0.01
    assert np.count_nonzero(blurred) > 1.01 * np.count_nonzero(sharp)
    return time


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    count = 100_000_000 if on_gpu else 2_000_000
    playing, work = player(ctx, count), f"Lorenz step and 1080p picture, {short(count)} particles"
    yield row(f"{work}, with motion blur", frame_time(ctx, playing, shutter=180), within=16.7 if on_gpu else None)
    yield row(f"{work}, with motion blur and depth of field", frame_time(ctx, playing, shutter=180, aperture=APERTURE))

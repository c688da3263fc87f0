"""A mesh that a file's clips move."""

import math
import numbers
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from clarion.errors import ArgumentError, ClarionWarning
from clarion.files import as_path
from clarion.geometry._files import read_model, rest_vertices, tell_warnings
from clarion.geometry._formats.source import Source
from clarion.geometry._mesh import Mesh, check_placement
from clarion.geometry._model import Channel, Floats, Pose
from clarion.records import suggestion

_SAME_TIME = 1e-6  # seconds of tolerance, so that a frame hits a key whose time was rounded to float32


class Animation:
    """The rigged, morphing or moving objects of a glTF or FBX file, as a `Mesh` at any time.

    Poses are computed on the host, and a ray-traced solid's BVH is built again for each. Animated materials and
    visibility are not played. FBX skins are blended linearly, even if they ask for dual quaternions.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        clip: str | int | Sequence[str | int] = 0,
        *,
        up: str | None = None,
        size: float | None = None,
        loop: bool = True,
    ) -> None:
        """`clip` is a name, an index, or a list of clips to play together.

        `up` and `size` are those of `Mesh.load`. They are fitted once, to the pose that it gives.
        """
        self._source = source = Source(as_path("Animation.path", path))
        check_placement(up, size, "Animation")
        if not isinstance(loop, bool):
            raise ArgumentError(f"Animation.loop: expected True or False, got {loop!r}")
        with source.reading():
            self._model = model = read_model(source)
        if not model.clips:
            raise source.error("it has no animation")
        several = isinstance(clip, list | tuple) and clip
        chosen = [_clip_index(each, model.clips) for each in several or [clip]]
        with source.reading():
            vertices, self._placement = rest_vertices(source, model, up, size)
            self._rest = Mesh(vertices, **model.mesh_arguments())
            self._tracks = _tracks([channel for index in chosen for channel in model.channels(index)])
        if not self._tracks:
            raise source.error(f"the clip {model.clips[chosen[0]]!r} moves nothing")
        self._start = min(float(track.times[0]) for track in self._tracks)
        self._duration = max(float(track.times[-1]) for track in self._tracks) - self._start
        self._loop, self._has_looped = loop, False
        self._latest: tuple[float, Mesh] | None = None
        tell_warnings(source)

    @property
    def clips(self) -> tuple[str, ...]:
        """The names of all the file's clips."""
        return self._model.clips

    @property
    def duration(self) -> float:
        """Seconds from the first key to the last."""
        return self._duration

    def at(self, time: float) -> Mesh:
        """The pose some seconds after the first key. Every pose shares its triangles, colours and textures."""
        if isinstance(time, bool) or not isinstance(time, numbers.Real) or not math.isfinite(time):
            raise ArgumentError(f"Animation.time: expected a finite number of seconds, got {time!r}")
        time = float(time)
        if self._loop and self._duration and not 0 <= time <= self._duration + _SAME_TIME:
            time %= self._duration
            if not self._has_looped:
                self._has_looped = True
                self._check_loop()
        time = min(max(time, 0.0), self._duration)
        latest = self._latest
        if latest is None or latest[0] != time:
            try:
                latest = self._latest = time, self._rest.with_vertices(self._vertices(time))
            except ArgumentError:
                raise self._source.error(f"its pose at {time:g} s is not finite") from None
        return latest[1]

    def __repr__(self) -> str:
        return f"<Animation of {self._source.path.name}, {self._duration:.3g} s>"

    def _vertices(self, time: float) -> Floats:
        pose = self._model.rest.copy()
        for track in self._tracks:
            track.apply(self._start + time, pose)
        return self._placement.apply(self._model.vertices(pose))

    def _check_loop(self) -> None:
        """Warns if the clip ends far from where it starts.

        Emitters and colliders sweep between poses, so a jump back to the start would fling particles.
        """
        first, last = self._vertices(0), self._vertices(self._duration)
        jump = np.linalg.norm(last - first, axis=1).max()
        if jump > 0.25 * np.ptp(first, axis=0).max():
            message = f"its clip ends {jump:.2g} from where it starts, so it jumps as it loops; turn looping off"
            warnings.warn(f"{self._source.path}: {message}, or export it in place", ClarionWarning, stacklevel=3)


def _clip_index(clip: object, names: tuple[str, ...]) -> int:
    if isinstance(clip, numbers.Integral) and not isinstance(clip, bool) and 0 <= int(clip) < len(names):
        return int(clip)
    if isinstance(clip, str):
        # Blender names an FBX clip "Armature|Walk".
        matches = [index for index, name in enumerate(names) if name == clip]
        matches = matches[:1] or [index for index, name in enumerate(names) if name.rpartition("|")[2] == clip]
        if len(matches) == 1:
            return matches[0]
    raise ArgumentError(f"Animation.clip: the file has no clip {clip!r}; {suggestion(str(clip), names)}")


class _Track:
    """Channels with the same keys, which are interpolated together (glTF 2.0, appendix C)."""

    def __init__(self, channels: list[Channel]) -> None:
        first = channels[0]
        self.times, self._path, self._interpolation = first.times, first.path, first.interpolation
        self._nodes = np.array([channel.node for channel in channels])
        self._values = np.stack([channel.values for channel in channels], axis=1)
        if not (np.isfinite(self.times).all() and np.isfinite(self._values).all()):
            raise ValueError("an animation has a key that is not finite")
        if (np.diff(self.times) < 0).any():
            raise ValueError("an animation's times do not rise")
        if self._interpolation == "CUBICSPLINE":
            self._tangents_in, self._values, self._tangents_out = (self._values[row::3] for row in range(3))

    def apply(self, time: float, pose: Pose) -> None:
        rows = self._at(time)
        if self._path == "weights":
            pose.weights.update(zip(self._nodes.tolist(), rows, strict=True))
        else:
            getattr(pose, self._path)[self._nodes] = rows

    def _at(self, time: float) -> Any:
        key = int(np.searchsorted(self.times, time + _SAME_TIME, "right")) - 1
        if key in (-1, len(self.times) - 1) or self._interpolation == "STEP":
            return self._values[max(key, 0)]
        start, end, span = self._values[key], self._values[key + 1], self.times[key + 1] - self.times[key]
        t = max((time - self.times[key]) / span, 0)
        if self._interpolation == "CUBICSPLINE":
            tangents = (1 - t) * self._tangents_out[key] - t * self._tangents_in[key + 1]
            return start + (end - start) * (3 - 2 * t) * t * t + tangents * span * t * (1 - t)
        return _slerp(start, end, t) if self._path == "rotation" else start + (end - start) * t


def _tracks(channels: list[Channel]) -> list[_Track]:
    """Groups the channels into tracks. Where two clips move the same thing, the later one wins."""
    groups = defaultdict(list)
    for each in {(channel.node, channel.path): channel for channel in channels}.values():
        groups[each.path, each.interpolation, each.values.shape, each.times.tobytes()].append(each)
    return [_Track(group) for group in groups.values()]


def _slerp(start: Floats, end: Floats, t: float) -> Floats:
    """Interpolates rows of quaternions, the short way round. They are not normalised, as `Pose.matrices` does that."""
    cosine = (start * end).sum(axis=1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-9)
    return np.asarray((np.sin((1 - t) * angle) * start + np.copysign(np.sin(t * angle), cosine) * end) / np.sin(angle))

"""Saves a player to a checkpoint and restores it: its systems, its time, and its camera's framing and exposure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion.errors import FileError
from clarion.particles import checkpoint
from clarion.particles.checkpoint import FilePath, Tree
from clarion.records import Count, NonNegative
from clarion.render.renderers import Renderer, restore_shot, shot_state
from clarion.scene._file.schema import Capacity

if TYPE_CHECKING:
    from clarion.scene._playback.player import Player


def save(player: Player, path: FilePath) -> None:
    """Writes a checkpoint of every system, and of the position in the video."""
    player._check()
    place = {"frame": player._frame, "whole_frames": player._whole_frames, "odd_seconds": player._odd_seconds}
    playback: Tree = {"fps": player.fps, "time_scale": player._playback.time_scale, "counts": player._counts}
    if player._draws and isinstance(renderer := player.renderer, Renderer):
        playback["shot"] = shot_state(renderer)
    systems = [checkpoint.system_state(system, player.systems) for system in player.systems]
    checkpoint.write(path, {"player": place | playback, "systems": systems})


def resume(player: Player, path: FilePath) -> None:
    """Takes a new player to where `save` was called. Raises a FileError if the simulation's settings differ."""

    def require_same(name: str, now: object, saved: object) -> None:
        if now != saved:
            raise FileError(f"{path}: it was saved with {name} = {saved}, but this run has {now}")

    with checkpoint.opened(path) as tree:
        if "player" not in tree:
            raise FileError(f"{path}: it was saved from Python, not by `clarion run`; open it with System.load")
        place = tree["player"]
        require_same("fps", player.fps, place["fps"])
        require_same("systems", len(player.systems), len(tree["systems"]))
        player._frame, player._whole_frames = (checkpoint.take(place, key, Count) for key in ("frame", "whole_frames"))
        player._odd_seconds = checkpoint.take(place, "odd_seconds", NonNegative)
        player._seek(player._whole_frames / player.fps + player._odd_seconds)
        require_same("time_scale", player._playback.time_scale, place["time_scale"])
        rows = zip(player.systems, tree["systems"], player._counts, saved_counts(tree), strict=True)
        for system, state, count, saved_count in rows:
            require_same("particles", count, saved_count)
            require_same("particles", system.capacity, state["capacity"])
            require_same("seed", system.seed, state["seed"])
            if changed := checkpoint.changed_setting(system, state):
                raise FileError(f"{path}: it does not suit {player._scene.path}, where {changed} is different")
            checkpoint.restore_system(system, state)
        if "shot" in place and player._draws:
            _resume_shot(player, place["shot"])


def saved_counts(tree: Tree) -> list[int]:
    """Each system's count. That is its capacity, except in a gas with no particles."""
    capacities = [state["capacity"] for state in tree["systems"]]
    counts: list[int] = checkpoint.take({"counts": capacities} | tree["player"], "counts", list[Capacity])
    return counts


def _resume_shot(player: Player, shot: Tree) -> None:
    """The automatic framing and exposure adapt over many frames, so without this the picture would jump."""
    last = player.renderer
    assert isinstance(last, Renderer)
    # Keyframes may have changed the mode, and so the kind of renderer.
    renderer = player._renderer = player._renderer_for(last.size, last.look, last.camera, last)
    restore_shot(renderer, player.systems, shot)

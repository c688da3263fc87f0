"""Writes the set-up of joined systems as a scene file, with a key on each frame at which something changes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import tomli_w

import clarion
from clarion.color import to_srgb
from clarion.files.atomic import atomic_write
from clarion.particles.inspection import LISTS

from ..display import point_mesh
from ..properties.catalog import is_gas
from ..properties.declaring import Table
from ..properties.user_code import Code
from ..reading import scrubbing, textures
from ..reading.describe import Description, SystemDescription, describe
from ..reading.shapes import Shape
from ..reading.vertex_groups import Weights
from ..reading.worlds import frame_range, joined
from ..simulating import timeline
from .camera import camera_table, without_jumps
from .side_files import SideFiles

_LONGEST_SIDE = 8192  # the limit of a scene file
_FOR_COMPOSITING = {"background": "#00000000", "antialias": True, "auto_exposure": False, "glow": 0}


def export(system: Any, scene: Any, view_layer: Any, path: Path, *, for_compositing: bool = False) -> list[str]:
    """Writes the scene file, with its meshes and pictures in a folder beside it, and returns any warnings.

    Frame 0 of the exported scene is the system's start frame.
    """
    together = joined(system, scene)
    frames = frame_range(system, together)
    timeline.set_up_display(scene)
    textures.forget()
    files, samples, views = SideFiles(path), [], []
    warnings: dict[str, None] = {}
    try:
        with scrubbing.scrubber(scene, view_layer, list(together)) as scrubber:
            earlier = describe(together, scrubber.seek(frames[0] - 1))
            at_time_zero = describe(together, scrubber.seek(frames[0])).with_emitters_of(earlier)
            samples.append(_sample(at_time_zero, files))
            for frame in frames:
                depsgraph = scrubber.seek(frame)
                description = describe(together, depsgraph)
                warnings |= dict.fromkeys(text for each in description.systems for text in each.warnings)
                samples.append(_sample(description, files))
                views.append(camera_table(system, depsgraph, warnings))
                _require_keyable(samples[0], samples[-1], frame)
        fps = samples[0]["fps"]
        times = [index / fps for index in range(len(samples))]
        document = _keyed(samples, times)
        if all(views):
            document["camera"] = _keyed(without_jumps(list(filter(None, views))), times[1:])
        if for_compositing:
            document["render"] = _FOR_COMPOSITING
        _mark_holdouts(document, scene, view_layer, every=for_compositing)
        systems = [
            {"name": name} | table | {family: list(table[family].values()) for family in LISTS}
            for name, table in document.pop("systems").items()
        ]
        for obj, table in reversed(list(zip(together, systems, strict=True))):
            if not table["capacity"]:
                _ask_for_no_particles(table)
            if is_gas(obj.clarion):
                _add_gas_look(document, table, obj)
        document |= {"systems": systems} if len(systems) > 1 else {k: v for k, v in systems[0].items() if k != "name"}
        header = {"version": 1, "duration": len(frames) / fps, "size": _size(scene.render)}
        _write_scene(path, tomli_w.dumps(header | document, multiline_strings=True))
    except OSError as error:
        raise clarion.FileError(f"{path}: cannot write the scene: {error.strerror or error}") from None
    return list(warnings)


def _write_scene(path: Path, text: str) -> None:
    from clarion.scene import Scene

    with atomic_write(path, ".toml") as temporary:
        temporary.write_text(text, "utf-8")
        try:
            Scene(temporary)  # so that a fault shows here, and not on the other machine
        except clarion.SceneError as error:
            raise clarion.SceneError(str(error).replace(temporary.name, path.name)) from None


def _sample(description: Description, files: SideFiles) -> Table:
    systems = {each.name: _system(each, files) for each in description.systems}
    for each in description.systems:
        if each.lender:
            _borrow_colliders(each.name, systems, each.lender)
    meshing = [{"meshing": each.meshing} for each in description.systems if each.meshing]
    return {"fps": description.fps, "time_scale": description.time_scale, "systems": systems} | next(iter(meshing), {})


def _borrow_colliders(name: str, systems: dict[str, Table], lender: str) -> None:
    """In a scene file, a system meets a liquid's rigid bodies only by taking all of its colliders."""
    for collider in systems[lender]["colliders"]:
        if not systems[name]["colliders"].pop(collider, None):
            raise clarion.ArgumentError(
                f"{name}: it meets a rigid body of {lender} but not {collider}, which a scene file cannot hold"
            )
    systems[name]["colliders_from"] = lender


def _system(description: SystemDescription, files: SideFiles) -> Table:
    name = description.name
    plain = {key: getattr(description, key) for key in ("capacity", "seed", "attributes")}
    tables = {key: _stored((name, key), getattr(description, key), files) for key in ("model", "appearance")}
    lists = {
        family: {owner: _stored((name, family, owner), table, files) for owner, table in listed.items()}
        for family, listed in description.lists.items()
    }
    return plain | tables | lists


def _stored(owner: Hashable, table: Table, files: SideFiles) -> Table:
    """A record's table as a scene file has it."""
    stored: Table = {}
    for key, value in table.items():
        match value:
            case None:
                continue
            case Code(text) if text or key == "source":
                stored[key] = text + "\n" * text.lower().endswith(".cl")  # or it would be taken for a file's name
            case Code():
                continue
            case Shape():
                stored |= {key: files.mesh(owner, value, only_vertices=table.get("sample") == "vertices"), "up": "z"}
            case textures.Picture():
                stored[key] = files.picture(value)
            case Weights():
                stored[key] = files.weights(value)
            case _ if key == "parameters":
                stored[key] = {name: _parameter((owner, name), each, files) for name, each in value.items()}
            case _:
                stored[key] = _srgb(value).tolist() if key in ("color", "colors") else value
    return stored


def _parameter(owner: Hashable, value: Any, files: SideFiles) -> Any:
    match value:
        case Shape():
            return {"mesh": files.mesh(owner, value), "up": "z"}
        case textures.Pixels():
            return files.pixels(value)
        case (_, _, _, _):  # Only a colour has four numbers.
            return _srgb(value).tolist()
    return value


def _ask_for_no_particles(gas: Table) -> None:
    """A scene file has no capacity of 0. Its gas has no particles unless an emitter asks for more than a puff."""
    del gas["capacity"]
    for each in (each for each in gas["emitters"] if "rate" in each):
        is_puff = each["burst"] and not (each["rate"] or each["pool"])
        each |= {"rate": 0.0, "pool": 0, "burst": 1 if is_puff else 0}


def _add_gas_look(document: Table, system: Table, obj: Any) -> None:
    """Takes it from the ready material. In a scene file, only the colour is each gas's own."""
    for name, socket in point_mesh.gas_controls(obj).items():
        if name == "Smoke Color":
            system["model"]["color"] = _srgb(socket.default_value[:]).tolist()
        else:
            document["render"] = document.get("render", {}) | {name.lower().replace(" ", "_"): socket.default_value}


def _mark_holdouts(document: Table, scene: Any, view_layer: Any, *, every: bool) -> None:
    """A collider is a holdout if its object is one in Blender, or else with `every`."""
    held = {obj.name_full for obj in scene.objects if obj.is_holdout or obj.holdout_get(view_layer=view_layer)}
    for system in document["systems"].values():
        for name, collider in system["colliders"].items():
            if every or name in held:
                collider["holdout"] = True


def _size(render: Any) -> list[int]:
    sides = render.resolution_x, render.resolution_y
    share = min(render.resolution_percentage / 100, _LONGEST_SIDE / max(sides))
    return [max(int(side * share), 1) for side in sides]


def _require_keyable(first: Table, sample: Table, frame: int) -> None:
    """Refuses the changes that keyframes cannot express."""
    ending = f"at frame {frame}, which a scene file cannot hold"
    for name, family in itertools.product(first["systems"], LISTS):
        before, now = first["systems"][name][family], sample["systems"][name][family]
        for owner in before.keys() ^ now.keys():
            raise clarion.ArgumentError(f"{owner}: it comes or goes {ending}")
        for owner in (owner for owner in now if before[owner].get("mask") != now[owner].get("mask")):
            raise clarion.ArgumentError(f"{owner}: its mask changes {ending}")


def _keyed(samples: list[Any], times: list[float]) -> Any:
    """Merges a setting's values on all frames into a constant or a table of keyframes. Tables are merged key by key."""
    first = samples[0]
    if isinstance(first, dict):
        return {key: _keyed([sample[key] for sample in samples], times) for key in first}
    last = len(samples) - 1
    keys = [
        i for i, value in enumerate(samples) if value != samples[max(i - 1, 0)] or value != samples[min(i + 1, last)]
    ]
    if not keys:
        return first
    track = {"times": [times[i] for i in keys], "values": [samples[i] for i in keys]}
    return track | ({"ease": "step"} if math.inf in samples else {})


def _srgb(linear: Any) -> Any:
    """Converts Blender's linear colours to the sRGB of a scene file."""
    return to_srgb(linear).round(6)

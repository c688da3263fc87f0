"""The tables of a system's emitters, colliders and forces at one frame."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import partial
from typing import Any

import numpy as np
from mathutils import Matrix

from clarion import ArgumentError, particles

from ..properties.catalog import FIELD, MEMBERS, OF_BODIES, SHAPES, is_body, model_of
from ..properties.declaring import Table
from ..properties.references import HAS_GEOMETRY
from ..properties.system_lists import GAS_LEVELS
from . import fields, instances, shapes
from .members import Members, goal_image, uses_mesh
from .references import References, picture
from .shapes import EvaluatedMeshes, Placed, Shape, Use
from .transforms import transform


class MemberReader:
    """Gives each member's table by name, and lists in `warnings` whatever it has to leave out."""

    def __init__(self, members: Members, depsgraph: Any, meshes: EvaluatedMeshes) -> None:
        self.warnings: dict[str, None] = {}
        self.references = References(depsgraph, meshes, self.warnings)
        self._members, self._depsgraph, self._meshes = members, depsgraph, meshes
        self._instances = instances.Instances()
        view_layer = depsgraph.view_layer
        self._instancers = {obj for obj in members.instancers if obj.visible_get(view_layer=view_layer)}
        if self._instancers:
            uses = {obj: _use(obj.clarion) for obj in self._instancers if uses_mesh(obj)}
            self._instances = instances.collect(depsgraph, self._instancers, uses, members.copied)
        # For each member, the world matrix of the object itself and of each instance of it, by name.
        self._places: dict[Any, dict[str, Any]] = {}
        for obj in members.all:
            copies = self._instances.copies.get(obj, {})
            is_there = obj in members.own and not (obj in members.copied and _is_only_a_source(obj, view_layer))
            if is_there or copies:
                own = {obj.name_full: self.references.matrix(obj)} if is_there else {}
                self._places[obj] = own | copies
            if obj in members.instancers and obj not in self._instancers:
                self.warn(obj, "it is hidden in the viewport, so any instances that it makes have no effect")

    def warn(self, obj: Any, text: str) -> None:
        self.warnings[f"{obj.name}: {text}."] = None

    def forces(self, subject: fields.Subject, model: type[particles.Model]) -> dict[str, Table]:
        tables: dict[str, Table] = {}
        for obj, places in self._places.items():
            evaluated = obj.evaluated_get(self._depsgraph)
            own = evaluated.clarion
            if fields.is_field(evaluated):
                field = evaluated.field
                for text in fields.ignored(field) if subject.weight else ():
                    self.warn(obj, text)
                if field.type in fields.KINDS:
                    region = self.references.resolved(obj.name, FIELD.read(own.field))
                    tables |= {name: fields.table(field, matrix, subject) | region for name, matrix in places.items()}
            # An object may be a field as well, so these take other names.
            if own.role == "force":
                table = {"type": "custom"} | self.references.resolved(obj.name, MEMBERS["force"].read(own.force))
                tables |= {f"{name} (force)": table for name in places}
            elif own.role == "goal" and model.has_volume:
                self._warn_unless(lambda other: not other.has_volume, obj, "a Goal has no effect on a Gas")
            elif own.role == "goal":
                tables |= self._goals(obj, places)
        return tables

    def _goals(self, obj: Any, places: dict[str, Any]) -> dict[str, Table]:
        evaluated, inner = obj.evaluated_get(self._depsgraph), Matrix()
        table: Table = {"type": "goal"} | self.references.resolved(
            obj.name, MEMBERS["goal"].read(evaluated.clarion.goal)
        )
        if image := goal_image(obj):
            if not table["target"]:  # The particles cover the image where its Empty shows it.
                sides = np.array(image.size) * evaluated.empty_display_size / max(*image.size, 1)
                inner = Matrix.Translation([*(np.array(evaluated.empty_image_offset) + 0.5) * sides, 0])
                table["width"] = float(sides[0])
            table["target"] = picture(obj.name, image)
        elif obj.type not in HAS_GEOMETRY and obj not in self._members.instancers:
            self.warn(obj, "it has no mesh and no image, so it has no effect")
            return {}
        elif parts := self._parts(obj):
            shape = table["target"] = Shape.of(parts, may_tint=False)
            for text in sorted(shape.warnings):
                self.warn(obj, text)
        else:
            return {}
        return {f"{name} (goal)": table | {"transform": transform(matrix @ inner)} for name, matrix in places.items()}

    def emitters(self, model: type[particles.Model]) -> dict[str, Table]:
        tables: dict[str, Table] = {}
        takes_fills, needs_fluid = model.takes_fills, partial(self._warn_unless, lambda other: other.takes_fills)
        for obj, places in self._places.items():
            own = obj.evaluated_get(self._depsgraph).clarion
            role = own.role
            if role not in ("emitter", "hose", "volume"):
                continue
            table: Table = {"type": "mesh"} | MEMBERS[role].read(getattr(own, role))
            if role == "emitter":
                table |= {"type": own.shape} | SHAPES[own.shape].read(getattr(own, own.shape))
            elif role == "hose":
                table["type"] = "hose"
                if not (takes_fills or model.has_volume or table["rate"] or table["burst"] or table["pool"]):
                    needs_fluid(obj, "with no Rate, a hose pours only into a fluid")
            elif takes_fills:
                table["fill"] = True
            else:
                needs_fluid(obj, "a Fluid Volume fills only a Liquid, Fluid, Sand, Snow or Jelly")
                continue
            levels = [] if model.has_volume else [table.pop(name, None) for name in GAS_LEVELS]
            if any(levels):
                self._warn_unless(lambda other: other.has_volume, obj, "only a Gas takes its smoke, heat and fuel")
            if table["type"] == "mesh":
                if not (parts := self._parts(obj)):
                    continue
                shape = table["mesh"] = Shape.of(parts)
                table["color"] = tuple(a * b for a, b in zip(table["color"], shape.tint or shapes.WHITE, strict=True))
                for text in sorted(shape.warnings):
                    self.warn(obj, text)
                if table.get("mask"):
                    table["mask"] = self._mask(obj, table["mask"], shape)
            table = self.references.resolved(obj.name, table)
            tables |= {name: table | {"transform": transform(matrix)} for name, matrix in places.items()}
        return tables

    def _mask(self, obj: Any, chosen: Any, shape: Shape) -> Any:
        """A mesh emitter's picture or weights, given its image or the name of its vertex group."""
        if not isinstance(chosen, str):
            if shape.has_uv:
                return picture(obj.name, chosen, linear=True)
            self.warn(obj, "it has no UV map, so its mask has no effect")
            return None
        if (weights := shape.weights()) is None:
            self.warn(obj, f"it has no vertex group called {chosen}, so its mask has no effect")
        return weights

    def bodies(self) -> list[Any]:
        """The colliders that have a density, and whose objects can show their motion."""
        found = []
        for obj in filter(is_body, self._places):
            if list(self._places[obj]) == [obj.name_full] and not self._instances.parts.get(obj):
                found.append(obj)
            else:
                self.warn(obj, "it makes instances or is instanced, so its Density has no effect. Make them real")
        return found

    def colliders(self, moved: Container[Any]) -> dict[str, Table]:
        """Joins an object and its instances as one mesh, since a system takes only a few mesh colliders.

        Only the objects in `moved` are rigid bodies.
        """
        tables: dict[str, Table] = {}
        for obj, places in self._places.items():
            own = obj.evaluated_get(self._depsgraph).clarion
            if own.role != "collider" or not (parts := self._parts(obj)):
                continue
            matrix, *others = places.values()
            if others:
                outer, matrix = map(np.array, places.values()), Matrix()
                parts = [(part, each if inner is None else each @ inner) for each in outer for part, inner in parts]
            table = {"type": "mesh"} | MEMBERS["collider"].read(own.collider)
            if obj not in moved:
                table = {key: value for key, value in table.items() if key not in OF_BODIES}
            tables[obj.name_full] = table | {"mesh": Shape.of(parts), "transform": transform(matrix)}
        return tables

    def _parts(self, obj: Any) -> list[Placed]:
        """An object's own mesh and the meshes that it instances, in the object's space."""
        evaluated = obj.evaluated_get(self._depsgraph)
        if obj.type not in HAS_GEOMETRY and obj not in self._members.instancers:
            raise ArgumentError(f"{obj.name}: it has no mesh; choose another role or shape")
        parts: list[Placed] = []
        # Blender lists the mesh of a curve or a text among its instances.
        if obj.type == "MESH" or (obj.type in HAS_GEOMETRY and obj not in self._instancers):
            part = self._meshes.part(obj, _use(evaluated.clarion))
            parts += [(part, None)] if part else []
        if made := self._instances.parts.get(obj):
            inverse = np.linalg.inv(transform(evaluated.matrix_world))
            parts += [(part, inverse @ matrix) for part, matrix in made]
        if not parts:
            hint = ". Set Sample to Vertices to emit from those" if obj.clarion.role == "emitter" else ""
            self.warn(obj, f"it has no faces, so it has no effect{hint if _use(obj.clarion).needs_faces else ''}")
        return parts

    def _warn_unless(self, suits: Callable[[type[particles.Model]], bool], obj: Any, text: str) -> None:
        """Warns only if no model in the scene suits, as the object may be meant for another system."""
        everything = (each.clarion for each in self._depsgraph.scene.objects)
        if not any(own.role == "system" and suits(model_of(own)) for own in everything):
            self.warn(obj, text)


def _use(own: Any) -> Use:
    if own.role == "collider":
        return Use()
    if own.role != "emitter":
        return Use(colored=True, use_material=own.role == "goal" and own.use_material)
    mesh = own.mesh
    group = "" if mesh.mask_image else mesh.mask_group
    return Use(True, own.use_material, mesh.sample != "vertices", bool(mesh.mask_image), group)


def _is_only_a_source(obj: Any, view_layer: Any) -> bool:
    """Whether only an object's instances are shown, because its collection is excluded or its parent instances it."""
    is_excluded = view_layer.objects.get(obj.name) != obj
    return bool(is_excluded or (obj.parent and obj.parent.instance_type in ("VERTS", "FACES")))

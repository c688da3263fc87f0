"""The gases of a picture, with the light in them. It is the host's side of illuminate.cl."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clarion.compute import Buffer, Context, Program
from clarion.particles import System
from clarion.particles.inspection import smoke_color
from clarion.particles.volumes.grid import AMBIENT_TEMPERATURE, GasGrid
from clarion.render._backdrop.backdrop import Backdrop, Layer
from clarion.render._backdrop.daylight import Daylight
from clarion.render._camera.camera import View
from clarion.render._film.film import FAST_MATH
from clarion.render._look import Look
from clarion.render._volume.black_body import COOLEST_GLOW, KELVIN_STEP, KELVINS, flame_table
from clarion.render._volume.gas_table import BLOCK, GasLook, fill_structs, gas_rows

LAMPS = 8  # for each gas, as in lamps.cl
SLICES = 32  # as in slices.cl
_NO_EXTENT = -(2**20)


class LitGases:
    """Its buffers serve these grids alone. Call `describe` once a frame, and then `light` for each of its times."""

    def __init__(self, ctx: Context, grids: Sequence[GasGrid]) -> None:
        self._ctx, self.grids = ctx, list(grids)
        cells = sum(each.grid.cells for each in grids)
        blocks, most_rows = cells // BLOCK**3, max(math.prod(each.grid.shape[1:]) for each in grids) // BLOCK**2
        self._lamp_group = 1 if ctx.device.prefers_long_loops else 64
        self._program = program = self.program("illuminate.cl")
        self._buffers: dict[str, Buffer] = {
            "gases": ctx.buffer(np.zeros(len(grids), program.dtype("Gas"))),
            "extents": ctx.empty((len(grids), 6), "i4"),
            "lamps": ctx.buffer(np.zeros(len(grids), program.dtype("Lamps"))),
            "black_body": ctx.empty((KELVINS, 4), "f4"),
            "extinctions": ctx.empty(cells, "f4"),
            "sun_depths": ctx.empty(cells, "f4"),
            "flames": ctx.empty((cells, 2), "f4"),
            "smoke": ctx.empty((cells, 4), "f4"),
            "contents": ctx.empty(blocks, "u1"),
            "means": ctx.empty((blocks, 4), "f4"),
            "openness": ctx.empty((blocks, 2), "f4"),
            "ambient": ctx.empty((blocks, 4), "f4"),
            "rows": ctx.empty((LAMPS * most_rows, 8), "f4"),
            "centre": ctx.zeros((1, 4), "f4"),
        }
        self.lamps = self._buffers["lamps"]
        self._blockers: Buffer | None = None
        self._blocked_by: Layer | None = None
        self._looks: list[GasLook] = []
        self._rows: list[dict[str, Any]] = []
        self._flame: tuple[float, ...] = ()
        self._launches: list[dict[str, Callable[..., None]]] = []

    def program(self, name: str) -> Program:
        """Builds one of the files that include volume.cl."""
        return self._ctx.cached(_build, name, len(self.grids), self._lamp_group)

    def launch(self, program: Program, name: str, size: Any, group: Any, /, **own: Any) -> Callable[..., None]:
        """A kernel, bound to `own` and to those of the gases' buffers that it has a parameter for."""
        kernel = program[name]
        shared = {each.name: self._buffers[each.name] for each in kernel.parameters if each.name in self._buffers}
        return kernel.covering(size, group).bind(**shared | own).without_event()

    def describe(self, systems: Sequence[System], look: Look, daylight: Daylight) -> None:
        looks = [
            GasLook(
                smoke_color(system.model),
                gas.closed,
                look.smoke_density,
                look.smoke_fade,
                look.flame_sheet,
                daylight.sun,
            )
            for system, gas in zip(systems, self.grids, strict=True)
        ]
        if looks != self._looks:
            self._looks, self._rows = looks, gas_rows(self.grids, looks)
            table = np.zeros(len(looks), self._buffers["gases"].dtype)
            for index, row in enumerate(self._rows):
                fill_structs(table[index : index + 1], row)
            self._buffers["gases"].write_async(table)
            self._launches = [self._launches_of(index) for index in range(len(looks))]
            self._blockers = None
        if (flame := (look.flame_brightness, look.flame_contrast, look.white_balance)) != self._flame:
            self._flame = flame
            self._buffers["black_body"].write_async(flame_table(*flame))

    def light(
        self, seconds: float, view: View, look: Look, daylight: Daylight, backdrop: Backdrop, colliders: Layer | None
    ) -> None:
        """Takes the gases as they will be in `seconds`. Each is shaded and lit by the others, and by the colliders."""
        self._buffers["extents"].fill(_NO_EXTENT)
        for launches in self._launches:
            launches["load"](seconds=seconds)
            for name in "gather", "bound", "sweep_sun", "open_sky", "sum_all", "find_centre", "sum_octants", "lamps":
                launches[name]()
        blockers = None if colliders is None else self._block_sun(backdrop, colliders)
        light = daylight._asdict()
        for launches in self._launches:
            launches["light_blocks"](daylight=light, firelight=look.firelight)
            launches["scatter"](daylight=light, eye=view.position, anisotropy=look.smoke_anisotropy, blockers=blockers)

    def _block_sun(self, backdrop: Backdrop, colliders: Layer) -> Buffer:
        if self._blockers is not None and self._blocked_by is colliders:
            return self._blockers
        self._blocked_by = colliders
        suns = [row["sun"] for row in self._rows]
        if self._blockers is None:
            self._blockers = self._ctx.empty(sum(math.prod(sun["rays"]) for sun in suns), "f4")
        for sun in suns:
            rays = {name: tuple(sun[name]) for name in ("corner", "across", "down", "onward", "rays")}
            lead = 30.0 * float(max(sun["shape"]))
            backdrop.cast("block_sun", sun["rays"], **rays, lead=lead, blockers=self._blockers, first=sun["first_ray"])
        return self._blockers

    def _launches_of(self, index: int) -> dict[str, Callable[..., None]]:
        gas = self.grids[index]
        cells, blocks = gas.grid.shape, tuple(side // BLOCK for side in gas.grid.shape)
        rows, group = blocks[1] * blocks[2], self._lamp_group

        def launch(name: str, size: Any, group: Any = None, **own: Any) -> Callable[..., None]:
            return self.launch(self._program, name, size, group, g=index, **own)

        return {
            "load": launch("load", cells, fields=gas.fields, velocity=gas.velocity, active=gas.active),
            "gather": launch("gather", blocks),
            "bound": launch("bound", blocks[1:]),
            "sweep_sun": launch("sweep_sun", self._rows[index]["sun"]["rays"]),
            "open_sky": launch("open_sky", blocks),
            "sum_all": launch("sum_rows", (rows, 1), (64, 1), octants=1),
            "find_centre": launch("place_lamps", group, group),
            "sum_octants": launch("sum_rows", (rows, LAMPS), (64, 1), octants=LAMPS),
            "lamps": launch("place_lamps", LAMPS * group, group),
            "light_blocks": launch("light_blocks", blocks),
            "scatter": launch("scatter", cells),
        }


def _build(ctx: Context, name: str, gases: int, lamp_group: int) -> Program:
    kelvins = {"KELVIN_STEP": KELVIN_STEP, "COOLEST_GLOW": COOLEST_GLOW, "AMBIENT_TEMPERATURE": AMBIENT_TEMPERATURE}
    defines = {"GASES": gases, "LAMP_GROUP": lamp_group, "GAS_SLICES": SLICES, "KELVINS": KELVINS}
    floats = {key: f"{value}f" for key, value in kelvins.items()}
    return ctx.program(Path(__file__).with_name(name), defines=defines | floats, options=FAST_MATH, cache="auto")

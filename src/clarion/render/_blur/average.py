"""The host's side of average.cl."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from clarion.compute import Buffer, Program
from clarion.render._backdrop.backdrop import Layer
from clarion.render._blur.blur import CUTOFF_PLANES, Blur, Moment
from clarion.render._film.film import Film

_GROUP = 128


def _program(film: Film, *, is_liquid: bool = False) -> Program:
    return film.program(Path(__file__).with_name("average.cl"), (), CUTOFF_PLANES=CUTOFF_PLANES, LIQUID=int(is_liquid))


class Average:
    """Sums a frame's passes, and develops them into `film`."""

    def __init__(self, film: Film, *, is_liquid: bool = False) -> None:
        ctx, pixels, program = film.context, math.prod(film.size), _program(film, is_liquid=is_liquid)
        self.film = film
        self.unmapped = ctx.empty((pixels, 4), "f4") if is_liquid else None
        """A liquid's pass leaves its light here, as the picture has lost its highlights."""
        sums = ctx.empty((pixels, 4), "f4") if film.linear else None
        both = {"pixels": pixels, "shown": ctx.empty((pixels, 4), "f4"), "sums": sums}
        self._add = program["add_pass"].covering(pixels, _GROUP).bind(**both, unmapped=self.unmapped)
        self._develop = program["develop"].covering(pixels, _GROUP).bind(**both, **film.arguments)

    def add(self, drawn: Film, moment: Moment) -> None:
        if moment.weight:
            is_first = int(moment.number == 0)
            self._add(weight=moment.weight, is_first=is_first, pass_picture=drawn.picture, pass_color=drawn.color)

    def develop(self, sharp: Film) -> None:
        """A linear film takes its depth from `sharp`."""
        self._develop(sharp_depth=sharp.depth)


class LayerAverage:
    """The blurred colliders, solids and meshes that additive light is drawn over, on a film of their own."""

    def __init__(self, film: Film) -> None:
        self.made_for = film
        self._layer: Layer | None = None
        self._key: object = None

    @cached_property
    def _average(self) -> Average:
        film = self.made_for
        return Average(Film(film.context, film.size, linear=film.linear))

    @cached_property
    def _cutoffs(self) -> Buffer:
        return self.made_for.context.empty((math.prod(self.made_for.size), CUTOFF_PLANES), "f4")

    def add(self, layer: Layer, moment: Moment) -> None:
        self._key = None
        self._average.add(layer.film, moment)

    def develop(self, sharp: Layer) -> Film:
        self._average.develop(sharp.film)
        return self._average.film

    def with_cutoffs(self, passes: Iterable[tuple[Moment, Layer | None]], blur: Blur, key: object) -> Layer | None:
        """The average of the passes, with a cutoff for each of several times.

        `key` is all that decides the picture, or None. While it stays the same, no pass is drawn.
        """
        if key is not None and key == self._key:
            return self._layer
        for moment, layer in passes:
            if layer is None:
                return None
            self._keep_cutoffs(layer, moment, blur)
            self.add(layer, moment)
        assert layer is not None
        self._layer, self._key = Layer(self.develop(layer), layer.depth, self._cutoffs), key
        return self._layer

    def _keep_cutoffs(self, layer: Layer, moment: Moment, blur: Blur) -> None:
        """Stores them as additive.cl reads them. Each plane is that of the pass that is nearest in time."""
        pixels = math.prod(self.made_for.size)
        first, end = (math.ceil(n * CUTOFF_PLANES / blur.samples - 0.5) for n in (moment.number, moment.number + 1))
        if moment.weight and first < end:
            keep = _program(self._average.film)["keep_cutoffs"].covering(pixels, _GROUP)
            keep(pixels, layer.depth, layer.cutoff, blur.confusion, (first, end), self._cutoffs)

"""How particles are turned into a picture."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import msgspec

from clarion.errors import ArgumentError, ClarionWarning
from clarion.particles import System
from clarion.particles.inspection import chooses_for_any_look
from clarion.records import Color, Convert, Fraction, Record, setting, settings


def _as_path(value: object) -> Path | None:
    if value is not None and not isinstance(value, str | Path):
        raise TypeError("expected the path of a picture")
    return None if value is None else Path(value)


class Look(Record):
    """How particles are drawn: the `[render]` table of a scene.

    Any setting may change between frames. Until you give a `mode`, the renderer or the systems' models choose one. A
    `Flock` and a `Fluid` choose only if you give no `Look` at all, or in a scene.

    With `auto_exposure` off, a particle's light is the square of its colour, times its alpha and `exposure`. One that
    has a size never dims below a quarter of a pixel's light, so very small ones are brighter in a small picture. One
    with neither a size nor a `point_size` shrinks as its system's capacity grows, so ten times as many give 1.9 times
    the light.
    """

    mode: Literal["additive", "opaque", "darts", "points", "sprites", "spheres", "surface", "grains"] = setting(
        default="additive",
        doc="Particles add their light, or hide one another as balls or as darts along their velocity; "
        "or OpenGL draws them, as points, sprites or lit spheres; or they form a liquid's surface; "
        "or they are lit and shadowed grains. "
        "A scene that gives none has darts for a flock, a surface for liquids and jelly, and grains for sand and snow.",
    )
    sprite: Annotated[Path | None, Convert(_as_path)] = setting(
        default=None, doc="The picture of each particle in sprites mode; a soft disc if not given."
    )
    blend: Literal["additive", "alpha"] = setting(
        default="additive", doc="How points and sprites join what is behind them."
    )
    exposure: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = setting(
        default=1.0, doc="Multiplies the light, on top of any automatic exposure.", span=(0, 8)
    )
    glow: Annotated[float, msgspec.Meta(ge=0, le=100)] = setting(
        default=1.0, doc="Strength of the halo around flame, and in additive mode around bright parts.", span=(0, 4)
    )
    background: Color = setting(
        default=(0.016, 0.02, 0.04), doc='Colour behind the particles. "#00000000" makes it transparent.'
    )
    liquid: Color = setting(
        default=(0.36, 0.78, 0.88), doc="In surface mode, what white looks like through `clarity` metres of the liquid."
    )
    clarity: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)] = setting(
        default=0.6, doc="In metres. Less makes the liquid darker.", span=(0.02, 3)
    )
    point_size: Annotated[float, msgspec.Meta(ge=0, le=128)] = setting(
        default=0.0,
        doc="Diameter in pixels of particles that have no size; 0 chooses it from their count.",
        span=(0, 32),
    )
    opacity: Fraction = setting(
        default=0.0, doc="In surface mode, how cloudy the liquid is, from clear to opaque as milk is.", span=(0, 1)
    )
    whitening: Fraction = setting(
        default=1.0, doc="In surface mode, how white a liquid's own fast drops turn.", span=(0, 1)
    )
    tank: bool = setting(default=True, doc="Whether a surface has its tiled tank, and grains their ground.")
    antialias: bool = setting(
        default=False, doc="Whether edges are smoothed, and small particles glide between pixels."
    )
    samples: Annotated[int, msgspec.Meta(ge=0, le=1024)] = setting(
        default=0,
        doc="Samples for motion blur, depth of field and antialiasing. More is smoother and slower; 0 chooses.",
        span=(0, 64),
    )
    auto_exposure: bool = setting(
        default=True, doc="Whether added light is metered. If not, a white particle's centre has a light of `exposure`."
    )
    softness: Fraction | None = setting(
        default=None,
        doc="How far light sinks into grains, from 0 for sand to 1 for snow. Unset, each model has its own.",
        span=(0, 1),
    )
    smoke_density: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = setting(
        default=10.0, doc="Smoke of 1 dims light by a factor of e this many times in a metre.", span=(0, 60)
    )
    smoke_anisotropy: Annotated[float, msgspec.Meta(ge=-0.95, le=0.95)] = setting(
        default=0.3, doc="Above 0, smoke scatters light onward, so it shines against the sun.", span=(-0.9, 0.9)
    )
    smoke_fade: Fraction = setting(
        default=0.15,
        doc="The share of a gas's box over which it fades out toward an open side or top.",
        span=(0, 0.5),
    )
    flame_brightness: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = setting(
        default=3.0, doc="The light of a metre of flame at 1500 K, where 1 is white.", span=(0, 40)
    )
    flame_contrast: Fraction = setting(
        default=0.5,
        doc="How steeply flame brightens with its temperature. 1 follows Planck's law, which few pictures can hold.",
        span=(0.1, 1),
    )
    flame_sheet: Fraction = setting(
        default=0.6, doc="The share of a flame's light that comes from its surface, which outlines it.", span=(0, 1)
    )
    white_balance: Annotated[float, msgspec.Meta(ge=2500, le=10_000)] = setting(
        default=5000.0, doc="The temperature at which flame is white. Less makes it yellower.", span=(2500, 10_000)
    )
    firelight: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = setting(
        default=2.0, doc="Multiplies the light that flame casts on other things; 1 is physical.", span=(0, 10)
    )

    # Who may still set the mode: the first systems to be drawn, or those of every draw. The latter is for a user's own
    # Look with no mode, which may serve several renderers.
    _mode_chosen_by: ClassVar[Literal["first draw", "every draw"] | None] = None

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "mode":
            vars(self).pop("_mode_chosen_by", None)

    def _constructed(self, given: Collection[str]) -> None:
        if "mode" not in given:
            vars(self)["_mode_chosen_by"] = "every draw"


GAS_SETTINGS = [name for name in settings(Look) if name.startswith(("smoke_", "flame_", "white_b", "firelight"))]


def leave_mode_open(look: Look) -> Look:
    """Lets the first `choose_mode` set the look's mode for good, unless the user sets it first. Returns the look."""
    vars(look)["_mode_chosen_by"] = "first draw"
    return look


def suggest_mode(look: Look, mode: str) -> None:
    """Sets the mode, unless the user has set one."""
    chosen_by = look._mode_chosen_by
    if chosen_by == "first draw" or (chosen_by and mode != look.mode):
        look.mode = mode  # type: ignore[assignment]
        if chosen_by == "every draw":
            vars(look)["_mode_chosen_by"] = chosen_by


def choose_mode(look: Look, systems: Sequence[System], *, may_be_surface: bool = True) -> None:
    """If the mode is still open, sets it to what the systems' models ask for."""
    if not (look._mode_chosen_by and systems):
        return
    plain = [system for system in systems if getattr(system.appearance, "mesh", None) is None]
    models = [system.model for system in plain if system.capacity or not system.model.has_volume]
    is_own = look._mode_chosen_by == "every draw"
    modes = {"additive" if is_own and not chooses_for_any_look(each) else each.default_mode for each in models}
    if modes <= {"additive"}:
        suggest_mode(look, "additive")
        return
    stroke = next(filter(None, map(_streak_or_trail, systems)), None)
    if stroke and grains_under(systems):
        modes.discard("grains")
    if stroke:
        mode = "additive" if modes <= {"additive"} else "opaque"
    elif may_be_surface and "surface" in modes and (len(modes) == 1 or has_solid_matter(plain)):
        mode = "surface"
    else:
        mode = next((each for each in ("grains", "darts", "opaque") if each in modes), "additive")
    lost = modes & ({"grains", "surface"} if may_be_surface else {"grains"})
    if lost and mode not in ("grains", "surface"):
        obstacle = f"an Appearance.{stroke}" if stroke else "other particles without turning them to liquid"
        message = f"the mode is {mode!r}, as {min(lost)!r} cannot draw {obstacle}; set a `mode` to choose for yourself"
        warnings.warn(message, ClarionWarning, stacklevel=3)
    suggest_mode(look, mode)


def grains_under(systems: Sequence[System]) -> list[System]:
    """The sand and snow that stay grains in the additive and opaque modes, which then draw the other particles."""
    if not (granular := [each for each in systems if each.model.default_mode == "grains"]):
        return granular
    plain = [each for each in systems if each.capacity and getattr(each.appearance, "mesh", None) is None]
    grains = [each for each in granular if each in plain and not _streak_or_trail(each)]
    return grains if len(grains) < len(plain) else []


def has_solid_matter(systems: Iterable[System]) -> bool:
    """Whether any is like sand, snow or jelly. A surface then draws other particles as grains, not as liquid."""
    return any(each.model.default_mode == "grains" or each.model.default_look() for each in systems)


def refuse_streaks_and_trails(caller: str, systems: Iterable[System], mode: str) -> None:
    for system in systems:
        if name := _streak_or_trail(system):
            raise ArgumentError(f"{caller}: mode {mode!r} cannot draw an Appearance.{name}; use 'additive' or 'opaque'")


def _streak_or_trail(system: System) -> str | None:
    appearance = system.appearance  # the system itself reports a wrong one
    return "streak" if getattr(appearance, "streak", 0) else "trail" if getattr(appearance, "trail", 0) else None

"""Chooses the devices that shards run on."""

from clarion.compute import Device
from clarion.compute.selection import choose, devices, named_by
from clarion.errors import ArgumentError

__all__ = ["listed", "matching"]


def listed(names: str, device: str | None) -> list[Device]:
    """The devices that `--devices` names.

    "all" means those of the best device's kind and driver, because shards are equal and the slowest holds up the rest.
    """
    if names.strip().lower() == "all":
        return _alike(choose(device))
    if device is not None:
        raise ArgumentError("--device: it cannot be given with a list of --devices")
    parts = [part.strip() for part in names.split(",")]
    if not all(parts):
        raise ArgumentError(f"--devices: expected all, or a list such as 0,1 from `clarion info`, got {names!r}")
    return [choose(part) for part in parts]


def matching(device: str | None) -> list[Device]:
    """The devices for a machine's MPI ranks: the best that `--device` names, and any like it that it also names."""
    best, named = choose(device), named_by(device, devices())
    return [each for each in _alike(best) if each in named] or [best]


def _alike(best: Device) -> list[Device]:
    family = best.kind, best.platform, best.driver
    return [each for each in devices() if (each.kind, each.platform, each.driver) == family] or [best]

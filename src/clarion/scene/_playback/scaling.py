"""Adapts a system's settings to another count of particles than the scene's own."""

from typing import Any

from clarion.particles import Appearance, Emitter, EventEmitter, Model, PairRule

_BIRTH_COUNTS = ("rate", "burst", "pool", "budget")


def factors(record: Any, scale: float, lengths: float, source_scale: float, model: Model) -> dict[str, float]:
    """What multiplies a record's settings.

    `scale` is the factor on its system's count, `lengths` that on its resolution, and `source_scale` that on the count
    of an event emitter's source.
    """
    if model.has_volume and isinstance(record, Emitter):
        return _gas_factors(record, scale, source_scale)
    if isinstance(record, EventEmitter):
        return {"max_events": max(source_scale, 1)} | _event_factors(record, scale / source_scale)
    if isinstance(record, Emitter):
        return dict.fromkeys(_BIRTH_COUNTS, scale)
    if isinstance(record, Model) and record.resolution_setting:
        return {record.resolution_setting: lengths}
    if isinstance(record, Appearance):
        return {"size": lengths}
    if isinstance(record, PairRule) and record.radius and lengths != 1:
        # A particle would meet another twice if it could see half way round a periodic box.
        return {"radius": min([lengths, *(0.499 * side / record.radius for side in record.period if side)])}
    return {}


def _gas_factors(emitter: Emitter, scale: float, source_scale: float) -> dict[str, float]:
    """Only the gas's own particles are scaled. Each burst or event is a puff, and none of those may be lost."""
    if isinstance(emitter, EventEmitter):
        return {"max_events": max(source_scale, 1)}
    bursts = max(scale, 1 / emitter.burst) if emitter.burst > 1 else 1.0
    return dict.fromkeys(_BIRTH_COUNTS, scale) | {"burst": bursts}


def _event_factors(emitter: EventEmitter, births: float) -> dict[str, float]:
    """Multiplies the births that each of the source's particles causes."""
    if emitter.on == "path":  # A trail gets denser, where a larger count would make it a row of puffs.
        return {"spacing": 1 / births}
    count = max(emitter.count, 1)
    if count * births < 1:
        return {"count": 1 / count, "probability": count * births}
    return {"count": round(count * births) / count}

"""The parameters that the host works out anew for each step."""

import math

from clarion.particles._codegen.component import Values
from clarion.particles._core.storage import WHITE
from clarion.particles._core.stripes import WHOLE, Stripes
from clarion.particles._emitters.schedule import SpawnBatch


def tick(
    dt: float = 0.0,
    time: float = 0.0,
    seed: int = 0,
    births: int = 0,
    pool_end: int = 0,
    filling: bool = False,
    tiles: int = 0,
    motion: tuple[float, float] = (0.0, 0.0),
    lifetime: float = math.inf,
    color: int = WHITE,
    stiffness: float = 0.0,
    stripes: Stripes = WHOLE,
) -> Values:
    red, green, blue, alpha = color.to_bytes(4, "little")
    return {
        "dt": dt,
        "per_dt": dt and 1 / dt,
        "time": time,
        "seed": seed,
        "births": births,
        "filling": int(filling),
        "pool_end": pool_end,
        "tiles": tiles,
        "motion_from": motion[0],  # the shares of the planned motion at the step's two ends
        "motion_until": motion[1],
        "lifetime": lifetime,
        "red": red / 255,
        "green": green / 255,
        "blue": blue / 255,
        "alpha": alpha / 255,
        "stiffness": stiffness,
        "stripe_bits": stripes.stripe_bits,
        "shard": stripes.shard,
        "shards": stripes.shards,
    }


def emitter_tick(due: SpawnBatch, pool: int = 0, pool_end: int = 0, table_start: int = 0) -> Values:
    return due._asdict() | {"pool": pool, "pool_end": pool_end, "table_start": table_start}

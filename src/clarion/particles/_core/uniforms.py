"""The structs that every program starts with, which the host fills anew for each launch."""

from clarion.particles._codegen.module import EngineModule
from clarion.types import float32, uint32

STEP = EngineModule(
    None,
    "StepUniforms",
    uniforms={
        "dt": float32,
        "per_dt": float32,
        "time": float32,  # at the step's end
        "seed": uint32,
        "time_key": uint32,  # a hash of the exact time, for rules' random numbers
        "births": uint32,
        "filling": uint32,  # whether this launch only fills the pools
        "pool_end": uint32,
        "tiles": uint32,
        "motion_from": float32,  # the fractions of the planned motion at the step's start and end
        "motion_until": float32,
        "lifetime": float32,  # this and the colour apply to every particle, unless they are stored per slot
        **dict.fromkeys(("red", "green", "blue", "alpha"), float32),
        **dict.fromkeys(("stripe_bits", "shard", "shards"), uint32),
    },
)
CLOCK = EngineModule(
    None,
    "Clock",
    uniforms={
        "size": uint32,
        "cursor": uint32,
        "lap": uint32,
        "interval": float32,
        "youngest": float32,
        "born": uint32,
    },
)

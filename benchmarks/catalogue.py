"""The benchmarks, in the order of the tables. Each is a module whose `measure(ctx)` gives rows made by `timing.row`."""

from typing import NamedTuple


class Benchmark(NamedTuple):
    table: str
    kinds: tuple[str, ...] = ("gpu", "cpu")  # of device, on which it runs without being named
    module: str | None = None  # if not its name
    settings: dict = {}  # noqa: RUF012 (never changed)


BENCHMARKS = {
    "lorenz": Benchmark("Simulation"),
    "collision": Benchmark("Simulation"),
    "fluid": Benchmark("Simulation"),
    "dam_break": Benchmark("Simulation"),
    "kleefsman": Benchmark("Simulation"),
    "viscosity": Benchmark("Simulation"),
    "sloshing": Benchmark("Simulation"),
    "fire": Benchmark("Simulation"),
    "whitewater": Benchmark("Simulation"),
    "floating": Benchmark("Simulation"),
    "walls": Benchmark("Simulation"),
    "taylor_green": Benchmark("Simulation"),
    "mpm": Benchmark("Simulation"),
    "sand": Benchmark("Simulation"),
    "solid_cases": Benchmark("Simulation"),
    "flock": Benchmark("Simulation"),
    "sparks": Benchmark("Simulation"),
    "rules": Benchmark("Simulation"),
    "pair_rules": Benchmark("Simulation"),
    "algorithms": Benchmark("Algorithms and geometry"),
    "pressure": Benchmark("Algorithms and geometry"),
    "meshing": Benchmark("Algorithms and geometry"),
    "bvh": Benchmark("Algorithms and geometry"),
    "raytracing": Benchmark("Drawing and sharing"),
    "motion_blur": Benchmark("Drawing and sharing"),
    "meshes": Benchmark("Drawing and sharing"),
    "sprites": Benchmark("Drawing and sharing"),
    "sharing": Benchmark("Drawing and sharing"),
    "sharing_glx": Benchmark("Drawing and sharing", module="sharing", settings={"window": True}),
    "launch": Benchmark("Calls and transfers"),
    "cache": Benchmark("Calls and transfers"),
    "first_picture": Benchmark("Calls and transfers", kinds=("cpu",)),
    "transfers": Benchmark("Calls and transfers"),
    "blender": Benchmark("In Blender", kinds=("cpu",)),
    "mantaflow": Benchmark("In Blender", kinds=("cpu",)),
    "mantaflow_smoke": Benchmark("In Blender", kinds=("cpu",)),
    "weak_scaling": Benchmark("Many ranks", kinds=("cpu",)),
    "growth": Benchmark("Ten times the size"),
    "stress": Benchmark("A long run"),
    "stress_models": Benchmark("A long run"),
}

"""Weak scaling: MPI ranks pinned to a core each, with as many Lorenz particles for each rank, drawn at 1080p.

Each picture must equal that of one process with all the particles. Run alone, it prints its rows.
The ranks also each play a scene of their own, unconnected, which shows what sharing the machine costs by itself.
"""

import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import row, short

import clarion
from clarion.distributed.mpi import launched, run_in_ranks
from clarion.distributed.player import ShardPlayer
from clarion.scene import Player, Scene

EACH = 2_000_000
FRAMES = 12  # for each of: settling, the parts of a frame, and whole frames
SCENE = """
capacity = 1
size = [1920, 1080]
time_scale = 0.3
warm_up = 1
model = { type = "lorenz" }
emitters = [{ type = "ball", position = [0, 0, 25], radius = 20, pool = 1 }]
appearance = { color_by = "speed", speed_range = [30, 190], colors = ["#1840ff", "#ff3070", "#ffe090"] }
"""
SETTINGS = {
    "POCL_MAX_PTHREAD_COUNT": "1",  # its name up to PoCL 3
    "POCL_CPU_MAX_CU_COUNT": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",  # Each rank pins itself.
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # Containers forbid the others.
}


def measure(ctx, counts=(1, 2, 4, 8, 16)):
    cpu = ctx if ctx.device.kind == "cpu" else clarion.Context("cpu")
    first = first_apart = None
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "lorenz.toml")
        scene.write_text(SCENE)
        for ranks in (count for count in counts if count <= len(processors())):
            player = Player(cpu, Scene(scene), particles=ranks * EACH)
            for _ in range(3 * FRAMES):
                player.step()
            expected = digest(player)
            del player
            command = ["mpirun", "-n", str(ranks), sys.executable, __file__, str(scene)]
            output = subprocess.run(command, env=SETTINGS | os.environ, stdout=subprocess.PIPE, check=True).stdout
            found = json.loads(output.splitlines()[-1])
            assert found["picture"] == expected, f"{ranks} ranks drew another picture than one process"
            first, first_apart = first or found["frame"], first_apart or found["apart"]
            columns = {name: f"{found[name]:.1f} ms" for name in ("Step and splat", "Reduce", "Develop")}
            columns["Efficiency"] = f"{first / found['frame']:.0%}"
            columns["Efficiency if unconnected"] = f"{first_apart / found['apart']:.0%}"
            work = f"{ranks} rank{'s' * (ranks > 1)}, {short(ranks * EACH)} Lorenz particles, a 1080p frame"
            yield row(work, found["frame"], columns=columns, charted=False)


def processors():
    """Those that this process may use: one for each core first, then their twins."""

    def is_twin(number):
        siblings = Path(f"/sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list")
        return siblings.exists() and int(siblings.read_text().replace("-", ",").split(",")[0]) != number

    return sorted(os.sched_getaffinity(0), key=lambda number: (is_twin(number), number))


def digest(player):
    picture = player.read()
    assert (picture[..., :3].max(axis=2) > 60).mean() > 0.02, "the picture is dark"
    return hashlib.sha256(picture).hexdigest()


def take_part(comm):
    ctx = clarion.Context("cpu")
    assert ctx.device.compute_units == 1
    player = ShardPlayer(ctx, Scene(sys.argv[1]), comm, particles=comm.size * EACH)

    def when_all_are_done():
        ctx.finish()
        comm.allgather(None)
        return time.perf_counter() * 1e3

    def whole_frames(player):
        start = when_all_are_done()
        for _ in range(FRAMES):
            player.step()
            ctx.finish()
        return (when_all_are_done() - start) / FRAMES

    unconnected = Player(ctx, Scene(sys.argv[1]), particles=EACH)
    _, apart, _, frame = map(whole_frames, (unconnected, unconnected, player, player))

    reduce, marks = player.renderer._reduce, []

    def timed_reduce(resolver):
        marks.append(when_all_are_done())
        resolves = reduce(resolver)
        marks.append(when_all_are_done())
        return resolves

    player.renderer._reduce, parts = timed_reduce, []
    for _ in range(FRAMES):
        marks[:] = [when_all_are_done()]
        player.step()
        marks.append(when_all_are_done())
        parts.append([marks[index + 1] - marks[index] for index in range(3)])
    if not comm.rank:
        medians = zip(
            ("Step and splat", "Reduce", "Develop"), map(statistics.median, zip(*parts, strict=True)), strict=True
        )
        print(json.dumps({"frame": frame, "apart": apart, "picture": digest(player), **dict(medians)}), flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        os.sched_setaffinity(0, [processors()[launched()[0]]])  # before PoCL starts its thread
        run_in_ranks(take_part, report=lambda error: print(error, file=sys.stderr) or 1)
    else:
        for made in measure(clarion.Context("cpu")):
            print(f"{made['work']}: {made['clarion']:.1f} ms", made["columns"], flush=True)

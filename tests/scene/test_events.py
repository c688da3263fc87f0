"""Event emitters and pair rules in scene files: their links, their scaling, and runs that resume or are shared."""

import numpy as np
import pytest

from clarion.distributed.player import require_shardable
from clarion.errors import ArgumentError, SceneError
from clarion.scene import Player, Scene
from clarion.scene._playback import system_builder
from clarion.scene.batch import BatchPlayer

pytestmark = pytest.mark.filterwarnings("ignore:.*has its own OpenCL C")

# The sparks are listed before their source, and those that land throw up more of themselves.
CHAIN = """
fps = 10
[[systems]]
name = "sparks"
capacity = 1000
gpu_capacity = 1000
colliders = [{ type = "plane", position = [0, 0, -0.2], kill = true }]
emitters = [
    { type = "event", source = "shells", count = 10, speed = 2, lifetime = 0.5 },
    { type = "event", source = "sparks", on = "collision", collider = 0, speed = 1, lifetime = 0.3, max_events = 500 },
]
[[systems]]
name = "shells"
capacity = 20
emitters = [{ type = "point", burst = 3, every = 0.2, lifetime = 0.09 }]
"""
TRAIL = 'emitters = [{ type = "event", source = "shells", on = "path", spacing = 0.2 }]'
PAIRS = """
capacity = 100
appearance.size = 0.5
emitters = [{ type = "ball", pool = 100 }]
[[rules]]
type = "pair"
source = ""
"""


def scaled(ctx, scene, total):
    """Each system's capacity and records for this count. It compiles nothing."""
    capacities = system_builder.capacities(scene, ctx.device, total)
    scales = [now / plan.population.record.capacity for plan, now in zip(scene._systems, capacities, strict=True)]
    sources = {place: scales[index] for place, index in scene._sources.items()}
    plans = [system_builder._scaled(ctx, *each, sources) for each in zip(scene._systems, capacities, strict=True)]
    return capacities, [[entry.record for entry in plan.entries()] for plan in plans]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('source = "shells"', 'source = "shels"', "emitters[0].source: no system is called 'shels'; did you mean"),
        ('source = "shells"', "source = 1", "emitters[0].source: expected the name of a system"),
        ("count = 10", "rate = 10", "emitters[0].rate: unknown key"),
        ("count = 10", 'on = "deth"', "emitters[0].on: its source has no event 'deth'; did you mean 'death'?"),
        ("collider = 0", "collider = 1", "emitters[1].collider: its source has 1"),
        ("count = 10", 'inherit_attributes = ["a"]', "emitters[0].inherit_attributes: its source stores no attribute"),
        ("gpu_capacity = 1000", 'appearance.color_by = "heat"', "appearance.color_by: "),
    ],
)
def test_a_fault_names_the_table(ctx, write, old, new, message):
    with pytest.raises(SceneError) as caught:
        Player(ctx, Scene(write(CHAIN.replace(old, new))), draw=False)
    assert f"s.toml: systems[0].{message}" in str(caught.value)


def test_a_source_is_found_however_unicode_spells_its_accent(write):
    text = CHAIN.replace('name = "shells"', r'name = "fus\u00e9e"').replace('"shells"', r'"fuse\u0301e"')
    assert list(Scene(write(text))._sources.values()) == [1, 0]


def test_a_later_source_is_heard_in_the_same_frame_and_a_resumed_run_repeats_bit_for_bit(ctx, write, tmp_path):
    scene = Scene(write(CHAIN))
    whole = BatchPlayer(ctx, scene, draw=False)
    whole.step()
    assert [system.count for system in whole.systems] == [30, 0]
    for _ in range(3):
        whole.step()
    whole.save(tmp_path / "saved")
    resumed = BatchPlayer.resumed(ctx, scene, tmp_path / "saved", draw=False)
    for player in [whole, resumed] * 4:
        player.step()
    expected, found = (player.systems[0].read() for player in (whole, resumed))
    speeds = np.linalg.norm(found.velocity, axis=1).round(3)
    assert set(speeds) == {1, 2}
    for column in "id", "position", "velocity", "age":
        assert getattr(found, column).tobytes() == getattr(expected, column).tobytes()


def test_a_source_without_gpu_capacity_keeps_its_count_and_each_event_gives_more(ctx, write):
    scene = Scene(write(CHAIN))
    capacities, ((_, burst, bounce, _), (_, shells)) = scaled(ctx, scene, 5020)
    assert capacities == [5000, 20] and shells.burst == 3
    assert (burst.count, burst.probability, bounce.count, bounce.max_events) == (50, 1, 1, 2500)
    _, ((_, burst, _, _), _) = scaled(ctx, scene, 70)
    assert (burst.count, burst.probability) == (1, pytest.approx(0.5))
    assert scaled(ctx, scene, 2)[0] == [1, 1]


def test_systems_that_grow_together_keep_their_births_for_each_event(ctx, write):
    capacities, ((_, burst, _, _), (_, shells)) = scaled(ctx, Scene(write(CHAIN.replace("gpu_", "#"))), 102_000)
    assert capacities == pytest.approx([100_000, 2000], abs=1)
    assert (burst.count, shells.burst) == (10, 300)


def test_a_trail_gets_denser(ctx, write):
    text = CHAIN[: CHAIN.index("colliders")] + TRAIL + CHAIN[CHAIN.rindex("\n[[systems]]") :]
    _, ((_, trail), _) = scaled(ctx, Scene(write(text)), 4020)
    assert (trail.count, trail.spacing) == (1, pytest.approx(0.05))


@pytest.mark.parametrize(
    ("head", "tail", "total", "radius", "size"),
    [
        ("", "radius = 2", 800, 1, 0.25),
        ("dimensions = 2", "radius = 2", 400, 1, 0.25),
        ("dimensions = 2", "radius = 2\nperiod = [10, 20, 0]", 1, 4.99, 5),
        ("", "", 800, None, 0.5),
    ],
)
def test_a_pair_rule_keeps_its_number_of_neighbours(ctx, write, head, tail, total, radius, size):
    _, ((appearance, _, rule),) = scaled(ctx, Scene(write(head + PAIRS + tail)), total)
    assert (rule.radius, appearance.size) == pytest.approx((radius, size))


@pytest.mark.parametrize(
    ("text", "words"), [(CHAIN, r"systems\[0\].emitters\[0\]: an event emitter"), (PAIRS, r"rules\[0\]: a pair rule")]
)
def test_shards_refuse_them_before_any_device_is_used(write, text, words):
    with pytest.raises(ArgumentError, match=f"s.toml: {words}.*run it without mpirun or --devices"):
        require_shardable(Scene(write(text)))

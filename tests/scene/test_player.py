import re
from pathlib import Path

import numpy as np
import pytest

from clarion.errors import ArgumentError, BuildError, SceneError
from clarion.scene import Player, Scene, builtin_scenes

MANUAL = (Path(__file__).parents[2] / "docs/scenes.md").read_text("utf-8")
SNIPPETS = [
    pytest.param(text, marks=[pytest.mark.long] * ("[[rules]]" in text or '"event"' in text))
    for text in re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
]
# Scenes that compile many programs, and counts at which they still play as they should.
PROGRAMMED = {"fireworks": 20_000, "dissolve": 5000, "morph": 3000, "rain": 50_000, "particle-life": 600}


@pytest.fixture
def play(ctx, tmp_path):
    def play(text, **options):
        (tmp_path / "s.toml").write_text(text)
        return Player(ctx, Scene(tmp_path / "s.toml"), size=(96, 54), **options)

    return play


def lit_share(picture):
    return (picture[..., :3].max(axis=2) > 40).mean()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] * (name not in ("dam-break", "fountain", "lorenz")))
        for name in builtin_scenes()
        if name not in ("campfire", "explosion", "hourglass", "raytracing", "snowball", *PROGRAMMED)
    ],
)
def test_builtin_scenes_draw_and_drop_nothing(ctx, name):
    if name in ("dam-break", "ducks", "honey", "hose", "splash", "wave-tank"):  # slow, and they fill the picture
        player = Player(ctx, Scene(name), size=(96, 54), particles=2000, fps=10)
        first, *_, last = player.frames(4)
        assert np.abs(last.astype(int) - first).max() > 30 and player.systems[0].count > 0
        return
    player = Player(ctx, Scene(name), size=(96, 54), particles=5000, fps=10)
    shares = [lit_share(picture) for picture in player.frames()]
    assert len(shares) == player.length
    assert 0.01 < min(shares) <= max(shares) < 0.95
    assert player.systems[0].dropped == 0


@pytest.mark.long
def test_the_hourglass_runs_and_its_glass_holds(ctx):
    player = Player(ctx, Scene("hourglass"), size=(96, 54), particles=8000, fps=10)
    *_, last = player.frames(8)
    x, y, z = player.systems[0].read().position.T
    glass = player.systems[0].colliders[0].mesh.vertices
    assert (np.hypot(x, y) < np.interp(z, glass[:, 2], np.hypot(*glass[:, :2].T)) + 1e-3).all()
    assert 0.01 < (z < 0.1).mean() < 0.3 and (last[..., 0] > last[..., 2] + 50.0).mean() > 0.02


@pytest.mark.long
def test_the_snowball_breaks_into_clumps_and_powder(ctx):
    player = Player(ctx, Scene("snowball"), size=(96, 54), particles=8000, fps=10)
    *_, last = player.frames(15)
    state = player.systems[0].read()
    packing = state.density / player.systems[0].model.density
    assert np.ptp(state.position[:, 1]) > 0.5 and (packing > 0.7).mean() > 0.1 and (packing < 0.3).mean() > 0.1
    assert (last[..., :3].min(axis=2) > 190).mean() > 0.01


@pytest.mark.long
def test_the_campfire_burns_and_its_embers_rise(ctx):
    player = Player(ctx, Scene("campfire"), size=(96, 54), particles=50_000, fps=10)
    heights = []
    for picture in player.frames(8):
        assert 0.005 < np.mean(picture[..., 0] > 200) < 0.2 and picture[0, 0, :3].max() < 30
        heights += player.systems[1].read().position[:, 2].tolist()
    assert max(heights) > 0.7


@pytest.mark.long
@pytest.mark.parametrize(("name", "count"), PROGRAMMED.items())
def test_programmed_scenes_draw_and_lose_nothing(ctx, name, count):
    player = Player(ctx, Scene(name), size=(96, 54), particles=count, fps=4)
    pictures = list(player.frames(24))
    assert all(lit_share(picture) > 0.01 and picture[..., :3].mean() < 128 for picture in pictures)
    assert np.abs(pictures[-1].astype(int) - pictures[0]).max() > 30
    for system in player.systems:
        assert system.count and (system.dropped, system.dropped_events, system.lost) == (0, 0, 0)


@pytest.mark.long
@pytest.mark.parametrize("text", SNIPPETS, ids=lambda text: text[:12])
def test_the_manuals_scenes_draw(play, text):
    *_, last = play(text, particles=4000, fps=10).frames(10)
    assert lit_share(last) > 0.002


def test_lorenz_takes_one_short_step_a_frame_with_a_full_pool(ctx):
    player = Player(ctx, Scene("lorenz"), size=(32, 32), particles=1009)
    player.step()
    start = player.systems[0].time
    player.step()
    assert player.systems[0].time - start == pytest.approx(0.005)
    assert player.systems[0].model.max_step >= 0.005
    assert player.systems[0].count == player.systems[0].capacity == 1009


def test_a_scene_plays_alike_twice_whatever_an_earlier_player_did(ctx):
    scene = Scene("fountain")
    first, _, second = (
        list(Player(ctx, scene, size=(64, 36), particles=count).frames(3))[-1] for count in (3000, 500, 3000)
    )
    np.testing.assert_array_equal(first, second)


def test_keyframes_drive_records_in_seconds_of_video(play):
    player = play(
        """
        fps = 10
        time_scale = 0.5
        capacity = 1e3
        camera.fov = { times = [0, 1], values = [20, 60] }
        [[emitters]]
        type = "point"
        rate = { times = [0, 1], values = [0, 100] }
        burst = { times = [0, 1], values = [0, 10] }
        color = { times = [0, 1], values = ["#ff0000", [0, 0, 1]] }
        scale = { times = [0, 1], values = [1, [3, 1, 1]] }
        enabled = { times = [0, 0.45], values = [true, false] }
        """,
        particles=3000,
    )
    list(player.frames(5))
    emitter = player.systems[0].emitters[0]
    assert (emitter.rate, emitter.burst, emitter.enabled) == (150, 15, False)
    assert (emitter.color, emitter.scale) == ((0.5, 0, 0.5, 1), (2, 1, 1))
    assert player.renderer.camera.fov == 40
    assert player.systems[0].time == pytest.approx(0.25)


def test_a_flow_from_a_file_follows_a_keyframed_parameter(play, tmp_path):
    (tmp_path / "lift.cl").write_text("return (float3)(0, 0, lift);")
    player = play("""
        fps = 10
        capacity = 8
        emitters = [{ type = "point", pool = 8, lifetime = inf }]
        [model]
        type = "flow"
        source = "lift.cl"
        parameters.lift = { times = [0, 1], values = [0, 10] }
        """)
    list(player.frames(4))
    np.testing.assert_allclose(player.systems[0].read().position, [(0, 0, (1 + 2 + 3 + 4) / 10)] * 8, atol=1e-5)


@pytest.mark.parametrize(("extra", "white"), [("", False), ("[appearance]", True), ("color = '#ffffff'", True)])
def test_only_a_system_with_no_colour_at_all_gets_the_default_ones(play, extra, white):
    player = play(f"capacity = 8\n[[emitters]]\ntype = 'ball'\npool = 8\n{extra}")
    player.step()
    assert np.allclose(player.systems[0].read().color, 1) == white


def test_particles_are_shared_exactly_between_systems(play):
    text = "[[systems]]\ncapacity = {0}\nemitters = [{{ type = 'ball', pool = {0} }}]\n"
    player = play(text.format(300) + text.format(100), particles=1002)
    player.step()
    assert [(system.capacity, system.count) for system in player.systems] == [(751, 751), (251, 251)]


def test_wrong_arguments_are_named(play):
    with pytest.raises(ArgumentError, match="expected a path, got None"):
        Scene(None)
    with pytest.raises(SceneError, match="cannot be read"):
        Scene("long" * 2000 + ".obj")
    with pytest.raises(ArgumentError, match="expected a Context, got str"):
        Player("cpu", Scene("lorenz"))
    with pytest.raises(ArgumentError, match="count: expected int"):
        next(play("emitters = [{ type = 'point' }]", particles=1, draw=False).frames(1.5))


def test_faults_found_on_the_device_name_the_file(play):
    with pytest.raises(SceneError, match=r"s\.toml: .*pool"):
        play("capacity = 5\nemitters = [{ type = 'point', pool = 6 }]").step()
    with pytest.raises(BuildError, match=r"(?s)s\.toml: .*nonsense"):
        play("model = { type = 'flow', source = 'nonsense' }\nemitters = [{ type = 'point', rate = 9 }]").step()

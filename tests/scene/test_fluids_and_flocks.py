import sys

import numpy as np
import pytest

import clarion
from clarion import cli
from clarion.scene import Player, Scene

TANK = """
capacity = 1000
size = [64, 48]
render = { mode = "additive" }
emitters = [{ type = "box", size = 0.5, position = [0.25, 0.25, 0.25], fill = true }]
forces = [{ type = "gravity" }]
[model]
type = "fluid"
spacing = 0.05
bounds = [[0, 0, 0], [2, 0.5, 1]]
"""
BOUNDS = "[[0, 0, 0], [2, 0.5, 1]]"


@pytest.mark.parametrize("count", [125, 500, 999, 1000, 1300, 8000])
def test_fills_fit_any_count(ctx, write, count):
    system = Player(ctx, Scene(write(TANK)), particles=count).systems[0]
    rows = int(count ** (1 / 3) + 1e-9)
    assert (system.count, system.dropped) == (rows**3, 0)
    assert system.model.spacing == pytest.approx(0.5 / count ** (1 / 3), rel=0.1)


def test_a_flock_keeps_its_neighbours_and_its_keyframes_scale(ctx, write):
    text = """
    capacity = 100
    emitters = [{ type = "ball", radius = 5, burst = 100 }]
    model = { type = "flock", radius = { times = [0, 1], values = [1, 3] } }
    appearance = { size = 0.4 }
    """
    player = Player(ctx, Scene(write(text)), particles=800, size=(32, 32))
    system = player.systems[0]
    assert (system.model.radius, system.appearance.size) == pytest.approx((0.5, 0.2))
    player._animated[0].seek(0.5)
    assert system.model.radius == pytest.approx(1)


def test_bounds_are_keyframed_and_the_whole_tank_is_framed(ctx, write):
    keys = f"{{ times = [0, 1], values = [{BOUNDS}, [[0, 0, 0], [1, 0.5, 1]]] }}"
    player = Player(ctx, Scene(write(TANK.replace(BOUNDS, keys))), particles=125)
    player.step(0.1)
    assert np.allclose(player.systems[0].model.bounds, [[0, 0, 0], [1.9, 0.5, 1]])
    corners = player.renderer.view.project([(x, y, z) for x in (0, 1.9) for y in (0, 0.5) for z in (0, 1)])
    assert (corners[:, :2] > 0).all()
    assert (corners[:, :2] < (64, 48)).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("spacing = 0.05", "", "model.spacing: missing"),
        (BOUNDS, "[2, 1, 1]", "model.bounds: expected"),
        (BOUNDS, "[[0, 0, 0], [2, 0.05, 1]]", "model.bounds: a side of 0.05 m"),
        (BOUNDS, f"{{ times = [0, 1], values = [{BOUNDS}, [[0, 0, 0], [0.01, 1, 1]]] }}", "model.bounds: a side"),
        ('"fluid"\nspacing = 0.05', '"flock"', r"emitters\[0\].fill: needs"),
    ],
)
def test_faults_name_their_key(write, old, new, message):
    with pytest.raises(clarion.SceneError, match=message):
        Scene(write(TANK.replace(old, new)))


def test_a_scene_that_names_no_mode_gets_one_that_suits_its_model(ctx, write):
    unsaid = TANK.replace('render = { mode = "additive" }', "")
    modes = [Player(ctx, Scene(write(text))).renderer.look.mode for text in (TANK, unsaid)]
    assert modes == ["additive", "surface"]


def test_too_few_particles_for_the_tank(ctx, write):
    with pytest.raises(clarion.SceneError, match="particles: 2 are too few"):
        Player(ctx, Scene(write(TANK)), particles=2)


def command(monkeypatch, capsys, path):
    arguments = ["run", str(path), "--frames", "2", "--particles", "125", "--out", str(path.with_suffix(".png"))]
    monkeypatch.setattr(sys, "argv", ["clarion", *arguments])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    return ended.value.code, [line for line in capsys.readouterr().err.splitlines() if "clarion:" in line]


def test_the_substep_warning_is_one_line(write, monkeypatch, capsys):
    status, [line] = command(monkeypatch, capsys, write(TANK + "max_substeps = 3"))
    assert status == 0
    assert line.startswith("clarion: warning: the fluid needs more than max_substeps=3")


def test_a_breakdown_in_the_last_frames_is_one_line(write, monkeypatch, capsys):
    path = write(TANK.replace('type = "gravity"', 'type = "custom", source = "(float3)(NAN)"'))
    status, [*warnings, line] = command(monkeypatch, capsys, path)
    assert status == 1 and all("has its own OpenCL C" in each for each in warnings)
    assert line.startswith(f"clarion: {path}: a particle's velocity is no longer finite")
    assert not path.with_suffix(".png").exists()

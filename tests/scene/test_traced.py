import re
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from clarion.cli._run import run
from clarion.errors import ArgumentError, SceneError
from clarion.geometry import Mesh
from clarion.scene import Player, Scene
from clarion.scene.batch import BatchPlayer

MANUAL = (Path(__file__).parents[2] / "docs/ray-tracing.md").read_text("utf-8")
BALL = '[[solids]]\ntype = "sphere"\n'


@pytest.fixture
def model(tmp_path):
    """A tall box with Y up, in millimetres and far from the origin."""

    def model(suffix):
        cube = Mesh.primitive("cube")
        trimesh.Trimesh(cube.vertices * (100, 900, 300) + 5000, cube.triangles).export(tmp_path / f"box{suffix}")
        return str(tmp_path / f"box{suffix}")

    return model


def clay(path):
    pixels = np.asarray(Image.open(path), int)
    return pixels[..., 0] > pixels[..., 2] + 40


@pytest.mark.parametrize("suffix", [".obj", ".stl", ".ply", ".glb"])
def test_a_mesh_file_is_framed_upright(ctx, model, tmp_path, suffix, capsys):
    run(model(suffix), out=tmp_path / "a.png", size="64x48", samples=3, up=None if suffix == ".glb" else "y")
    rows, columns = np.nonzero(clay(tmp_path / "a.png"))
    assert 0 < rows.min() < rows.max() < 47
    assert np.ptp(rows) > max(32, 2 * np.ptp(columns))
    assert "Samples    3 for each pixel" in capsys.readouterr().out


def test_a_video_turns_once_about_the_model(ctx, model, tmp_path):
    run(model(".obj"), out=tmp_path / "%d.png", size="64x48", samples=1, frames=4, up="y")
    first, second, third, fourth = (clay(tmp_path / f"{index}.png") for index in range(4))
    assert max((first != third).sum(), (second != fourth).sum()) < (first != second).sum() / 3  # a box's symmetry


def test_a_still_is_the_last_frame_of_the_video(ctx, write, tmp_path):
    scene = str(write(BALL + "color = { times = [0, 1], values = [[1, 0, 0], [0, 0, 1]] }"))
    for name in "still.png", "%d.png":
        run(scene, out=tmp_path / name, size="32x24", samples=4, frames=2, fps=4)
    assert (
        (tmp_path / "still.png").read_bytes() == (tmp_path / "1.png").read_bytes() != (tmp_path / "0.png").read_bytes()
    )


def test_the_builtin_scene_is_refined_once_its_keyframes_end(ctx):
    player = Player(ctx, Scene("raytracing"), size=(64, 36), fps=1, samples=1)
    counts = [player.renderer.samples for _ in player.frames()]
    assert counts == [1, 1, 1, 1, 1, 2]
    assert player.read()[..., :3].std() > 30


def test_the_manuals_scene_draws(ctx, write):
    text, _ = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    (picture,) = Player(ctx, Scene(write(text)), size=(64, 36), samples=1).frames(1)
    assert (picture[..., 1] > picture[..., 0].astype(int) + 25).mean() > 0.03


def test_a_scene_of_solids_takes_a_background(ctx, write):
    (picture,) = Player(
        ctx, Scene(write(BALL + 'material = "metal"\n[render]\nbackground = "#00000000"')), size=(32, 24), samples=1
    ).frames(1)
    assert picture[12, 16, 3] == 255 and not picture[:, 0].any()


def test_the_manuals_scene_of_solids_and_particles_has_both(ctx, write, tmp_path, capsys):
    _, text = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    run(str(write(text)), out=tmp_path / "a.png", size="96x54", samples=1, frames=2, fps=2)
    assert "alive of" in capsys.readouterr().out
    red, _, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "a.png"), int), -1, 0)
    assert (red > blue + 60).mean() > 0.01 and (blue > red + 60).mean() > 0.01


def test_a_cache_of_a_scene_with_solids_takes_no_samples(write, tmp_path):
    with pytest.raises(ArgumentError, match=r"--samples: .* no picture is drawn"):
        run(str(write(BALL + '[[emitters]]\ntype = "point"')), out=tmp_path / "a.ply", samples=2)


@pytest.mark.long
def test_a_resumed_run_goes_on_refining_its_solids(ctx, write, tmp_path):
    _, text = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    scene, options = Scene(write(text + "[camera]\nposition = [0, -4, 2]\ntarget = [0, 0, 0.5]")), {"size": (48, 32)}
    whole = BatchPlayer(ctx, scene, samples=2, **options)
    list(whole.frames(3))
    whole.save(tmp_path / "saved")
    resumed = BatchPlayer.resumed(ctx, scene, tmp_path / "saved", samples=2, **options)
    assert np.array_equal(list(resumed.frames(2)), list(whole.frames(2)))


def test_a_mesh_collider_takes_a_meshs_keys(ctx, write):
    text = '[[emitters]]\ntype = "point"\nburst = 50\nspeed = 9\n[[colliders]]\ntype = "mesh"\nmesh = "cube"\nsize = 2'
    player = Player(ctx, Scene(write(text)), size=(16, 16), particles=None, fps=10)
    list(player.frames(5))
    assert 0.5 < np.abs(player.systems[0].read().position).max() <= 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BALL + 'material = "wood"', "solids[0].material: "),
        ("warm_up = 1\n" + BALL, "warm_up: is for particles"),
        (BALL + "[render]\nglow = 2", "render.glow: is for particles"),
        ('[[emitters]]\ntype = "point"\n[light]\nsun = 2', "light: applies only to a ray-traced scene"),
    ],
)
def test_faults_name_their_key(write, text, words):
    with pytest.raises(SceneError, match=re.escape(words)):
        Scene(write(text))


@pytest.mark.parametrize(
    ("scene", "options", "words"),
    [
        ("raytracing", {"particles": "5"}, "--particles"),
        ("raytracing", {"samples": 0}, "--samples"),
        ("lorenz", {"samples": 4}, "not ray traced"),
        ("lorenz", {"up": "y"}, "only to a mesh file"),
        ("a.obj", {"up": "w"}, "up: expected one of x"),
    ],
)
def test_options_that_do_not_apply_are_refused(scene, options, words):
    with pytest.raises(ArgumentError, match=words):
        run(scene, **options)


def test_a_missing_mesh_and_a_point_cloud_are_refused(tmp_path):
    with pytest.raises(SceneError, match=r"a\.obj: no such file"):
        Scene(tmp_path / "a.obj")
    trimesh.PointCloud(np.eye(3)).export(tmp_path / "a.ply")
    with pytest.raises(SceneError, match=r"a\.ply: it has points but no triangles"):
        Scene(tmp_path / "a.ply")

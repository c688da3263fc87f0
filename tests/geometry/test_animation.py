"""Poses against the formulas of glTF 2.0's appendix C, and animations in scene files."""

import math
from pathlib import Path

import numpy as np
import pytest

from clarion.errors import ArgumentError, ClarionWarning, FileError, SceneError
from clarion.geometry import Animation, Mesh
from clarion.scene import Player, Scene
from clarion.scene.batch import BatchPlayer

pytestmark = pytest.mark.filterwarnings("error::clarion.errors.ClarionWarning")

THERE_AND_BACK = [(0, 0, 0), (4, 0, 0), (0, 0, 0)]


@pytest.fixture
def model(gltf):
    gltf.mesh(targets=[{"POSITION": gltf.accessor([(0, 0, 8)] * 3)}])
    gltf.clip("Walk", "translation", [1, 2, 3], THERE_AND_BACK)
    gltf.clip("Rig|Rise", "weights", [1, 3], [0, 1])
    return gltf.save()


def origin(animation, time):
    return animation.at(time).vertices[0].tolist()


@pytest.mark.parametrize(("interpolation", "expected"), [("LINEAR", [0, 1, 4, 2]), ("STEP", [0, 0, 4, 4])])
def test_keys_are_blended_or_held(gltf, interpolation, expected):
    gltf.mesh()
    gltf.clip("", "translation", [0, 0.1, 0.2], THERE_AND_BACK, interpolation)
    animation = Animation(gltf.save())
    assert [origin(animation, time)[0] for time in (0, 0.025, 0.1, 0.15)] == pytest.approx(expected, abs=1e-6)


def test_a_cubic_spline_through_a_cubic_is_that_cubic(gltf):
    gltf.mesh()
    keys = [(3 * t * t, t**3, 3 * t * t) for t in (0, 0.5, 2)]
    gltf.clip("", "translation", [0, 0.5, 2], [(x, 0, 0) for key in keys for x in key], "CUBICSPLINE")
    animation = Animation(gltf.save())
    assert [origin(animation, time)[0] for time in (0.2, 0.9, 1.7)] == pytest.approx([0.2**3, 0.9**3, 1.7**3])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rotation_turns_steadily_the_short_way(gltf, sign):
    gltf.mesh()
    gltf.clip("", "rotation", [0, 1], [(0, 0, 0, 1), (0, 0, sign * math.sin(1.2), sign * math.cos(1.2))])
    corner = Animation(gltf.save(), up="z").at(0.25).vertices[1]
    assert corner == pytest.approx([math.cos(0.6), math.sin(0.6), 0], abs=1e-6)


def test_time_starts_at_the_first_key_and_loops_or_holds(model):
    looping, once = Animation(model), Animation(model, loop=False)
    assert looping.duration == 2 and looping.clips == ("Walk", "Rig|Rise")
    assert [origin(looping, time)[0] for time in (0.5, 2.25, -0.25)] == [2, 1, 1]
    assert [origin(once, time)[0] for time in (0.5, 2.25, -0.25)] == [2, 0, 0]


def test_a_jump_at_the_end_of_a_loop_gives_one_warning(model):
    animation = Animation(model, "Rise")
    animation.at(2)
    with pytest.warns(ClarionWarning, match="ends 8 from where it starts"):
        animation.at(2.1)
    animation.at(4.2)


@pytest.mark.parametrize(("clip", "expected"), [(1, [0, 0, 2]), ("Rise", [0, 0, 2]), (["Walk", 1], [2, 0, 2])])
def test_clips_are_chosen_or_played_together(model, clip, expected):
    assert origin(Animation(model, clip, up="z"), 0.5) == expected


def test_every_pose_is_placed_as_the_loaded_mesh_is(model):
    animation = Animation(model, size=3)
    first, later = animation.at(0), animation.at(1)
    assert np.array_equal(first.vertices, Mesh.load(model, size=3).vertices)
    assert (later.vertices - first.vertices).tolist() == [[12, 0, 0]] * 3 and later.triangles is first.triangles


def test_wrong_arguments_and_files(model, gltf):
    for arguments, message in [
        ({"clip": "walk"}, "no clip 'walk'; did you mean 'Walk'"),
        ({"clip": 2}, "no clip 2"),
        ({"clip": []}, "no clip"),
        ({"size": 0}, "Animation.size"),
        ({"loop": "no"}, "Animation.loop"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            Animation(model, **arguments)
    with pytest.raises(ArgumentError, match="finite number of seconds"):
        Animation(model).at(math.nan)
    gltf.clip("Backwards", "scale", [1, 0], [(1, 1, 1)] * 2)
    with pytest.raises(FileError, match="times do not rise"):
        Animation(gltf.save(), "Backwards")
    with pytest.raises(FileError, match="has no animation"):
        Animation(gltf.save(animations=[]))


def scene_with(model, keys, mesh="model.gltf"):
    path = model.with_name("scene.toml")
    path.write_text(f'fps = 10\ncapacity = 64\n[[emitters]]\ntype = "mesh"\nmesh = "{mesh}"\n{keys}')
    return Scene(path)


def played(ctx, scene, frames):
    player = Player(ctx, scene, draw=False)
    for _ in range(frames):
        player.step()
    return player


@pytest.mark.parametrize(
    ("keys", "start", "speed"),
    [
        ("", 0, 4),
        ("animation_speed = 0.5\nanimation_offset = 1", 4, -2),
        ("animation_offset = 4.25", 1, 4),
        ("animation_offset = 4.25\nanimation_loop = false", 0, 0),
    ],
)
def test_particles_stream_off_a_clip_with_its_velocity(ctx, model, keys, start, speed):
    scene = scene_with(model, f'animation = "Walk"\nsample = "vertices"\nrate = 100\ninherit = 0.5\n{keys}')
    state = played(ctx, scene, 5).systems[0].read()
    top = state.position[:, 2] > 0.5  # from the corner that starts at x = 0
    assert top.sum() > 5
    np.testing.assert_allclose(state.velocity, [(speed / 2, 0, 0)] * len(state), atol=1e-4)
    np.testing.assert_allclose(state.position[top, 0], start + speed * (0.5 - state.age[top] / 2), atol=1e-4)


@pytest.mark.long
def test_a_clip_sweeps_particles_as_a_collider(ctx, gltf):
    gltf.mesh([(0, -9, -9), (0, 9, -9), (0, 0, 9)])
    gltf.clip("Push", "translation", [0, 1, 2], THERE_AND_BACK)
    (path := gltf.save().with_name("scene.toml")).write_text("""
        fps = 10
        capacity = 64
        emitters = [{ type = "ball", radius = 0.3, position = [1, 0, 0], burst = 64 }]
        colliders = [{ type = "mesh", mesh = "model.gltf", animation = true, bounce = 0 }]""")
    state = played(ctx, Scene(path), 5).systems[0].read()
    np.testing.assert_allclose(state.position[:, 0], [2] * 64, atol=0.01)
    np.testing.assert_allclose(state.velocity[:, 0], 4, atol=0.01)


def test_a_clip_goes_on_from_a_checkpoint(ctx, model, tmp_path):
    scene = scene_with(model, 'animation = "Walk"\nrate = 60\ninherit = 1')
    whole = BatchPlayer(ctx, scene, draw=False)
    for _ in range(3):
        whole.step()
    whole.save(tmp_path / "saved")
    resumed = BatchPlayer.resumed(ctx, scene, tmp_path / "saved", draw=False)
    for player in [whole, resumed] * 3:
        player.step()
    ours, theirs = (player.systems[0].read() for player in (resumed, whole))
    assert len(ours) > 30 and ours.position.tobytes() == theirs.position.tobytes()


def test_a_traced_solid_takes_each_pose(ctx, model):
    def pictures(keys):
        (path := model.with_name("scene.toml")).write_text(f"""
            fps = 1
            camera = {{ position = [2, -9, 0.5], target = [2, 0, 0.5] }}
            solids = [{{ type = "mesh", mesh = "model.gltf", color = "#ff0000", {keys} }}]""")
        return [frame.copy() for frame in Player(ctx, Scene(path), size=(48, 24), samples=1).frames(2)]

    moved = pictures('animation = "Walk"')
    keyed = pictures("position = { times = [0, 1, 2], values = [[0, 0, 0], [4, 0, 0], [0, 0, 0]] }")
    assert not np.array_equal(*moved)
    np.testing.assert_allclose(moved, keyed, atol=2)


def test_the_manuals_scene_loads(model):
    page = (Path(__file__).parents[2] / "docs/mesh-files.md").read_text("utf-8")
    (path := model.with_name("scene.toml")).write_text(page.split("```toml")[1].split("```")[0])
    character = model.rename(model.with_name("character.glb"))
    assert Scene(path).files == (path, character)


@pytest.mark.parametrize(
    ("mesh", "keys", "message"),
    [
        ("model.gltf", 'animation = "Run"', r"emitters\[0\]\.animation: the file has no clip 'Run'"),
        ("model.gltf", "animation_speed = 2", "animation_speed: applies only beside `animation`"),
        ("model.gltf", 'animation = true\nup = "w"', r"\]\.up: expected one of"),
        ("model.gltf", "animation = 0\ndetail = 8", "detail: applies only to a primitive"),
        ("cube", "animation = true", "animation: needs `mesh` to name one glTF or FBX file"),
    ],
)
def test_wrong_keys_in_a_scene(model, mesh, keys, message):
    with pytest.raises(SceneError, match=message):
        scene_with(model, keys, mesh)

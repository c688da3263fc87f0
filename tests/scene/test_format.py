import runpy
from pathlib import Path

import pytest

from clarion.errors import SceneError
from clarion.scene import Scene, builtin_scenes
from clarion.scene._file.keyframes import Keyframes

ROOT = Path(__file__).parents[2]
POINT = '[[emitters]]\ntype = "point"\n'
MESH = '[[emitters]]\ntype = "mesh"\n'

FAULTS = [
    ("capacty = 5\n" + POINT, "capacty: unknown key; did you mean 'capacity'?"),
    (POINT + "lifetme = 1", "emitters[0].lifetme: unknown key; did you mean 'lifetime'?"),
    (POINT + "[camera]\nFOV = 1", "camera.FOV: unknown key; did you mean 'fov'?"),
    (POINT + '"a\\nb" = 1', "emitters[0].a b: unknown key"),
    (POINT + '[[forces]]\ntype = "gravty"', "forces[0].type: unknown type 'gravty'; did you mean 'gravity'?"),
    ("[[emitters]]\nrate = 1", "emitters[0].type: missing"),
    ('[emitters]\ntype = "point"', "emitters: expected a list of tables, each under [[emitters]]"),
    ('model = "lorenz"\n' + POINT, "model: expected one table"),
    (POINT + 'rate = "many"', "emitters[0].rate: expected float, got 'many'"),
    (POINT + "rate = true", "emitters[0].rate: expected float"),
    (POINT + "rate = -1", "emitters[0].rate: expected float >= 0"),
    (POINT + "position = [0, nan, 0]", "emitters[0].position: expected a finite number"),
    (POINT + "position = [0, 1]", "emitters[0].position: expected array of length 3"),
    (POINT + "transform = [1]", "emitters[0].transform: expected a 4x4"),
    (POINT + "transform = [1]\nscale = 2", "emitters[0].transform: give either"),
    ("capacity = 1.5\n" + POINT, "capacity: expected int"),
    ("capacity = 1e12\n" + POINT, "capacity: expected int <="),
    ("version = 2\nnovelty = 1", "version: 2 needs a newer Clarion"),
    ("", "emitters: missing"),
    ("capacity = = 1", "not valid TOML: Invalid value (at line 1"),
    ("a = " + "[" * 5000, "not valid TOML"),
    ("#" * 34_000_000, "larger than the limit"),
    (MESH, "emitters[0].mesh: missing"),
    (MESH + "mesh = 3", "emitters[0].mesh: expected text"),
    (MESH + 'mesh = "gone.obj"', "emitters[0].mesh: gone.obj: no such file"),
    (MESH + 'mesh = "empty.obj"', "emitters[0].mesh: empty.obj: the mesh is empty"),
    (MESH + 'mesh = "spere"', "emitters[0].mesh: 'spere' is no mesh file or primitive; did you mean 'sphere'?"),
    (MESH + 'mesh = "cube"\nup = "w"', "emitters[0].up: expected one of"),
    (MESH + 'mesh = "cube"\nsize = 0', "emitters[0].size: expected a number above 0"),
    ('[[emitters]]\ntype = "picture"\npicture = "empty.obj"', "emitters[0].picture: cannot read empty.obj"),
    (POINT + '[model]\ntype = "flow"\nsource = "gone.cl"', "model.source: gone.cl: no such file"),
    ("seed = 1\n[[systems]]", "seed: belongs inside one of the [[systems]]"),
    ("[[systems]]\nemitters = [{type = 'point', speed = nan}]", "systems[0].emitters[0].speed: expected a finite"),
    (POINT + "rate = {times = [0, 1], values = [1, nan]}", "emitters[0].rate.values[1]: expected a finite"),
    (POINT + "rate = {times = [0, 1], values = [1, -1]}", "emitters[0].rate.values[1]: expected float >= 0"),
    (POINT + "rate = {times = [1, 1], values = [1, 2]}", "emitters[0].rate.times: expected each time to be later"),
    (POINT + "rate = {times = [0, 1], values = [1]}", "emitters[0].rate.values: expected one for each"),
    (POINT + "rate = {time = [0], values = [1]}", "emitters[0].rate.time: unknown key; did you mean 'times'?"),
    (POINT + "pool = {times = [0], values = [1]}", "emitters[0].pool: cannot be keyframed"),
    (POINT + "lifetime = {times = [0, 1], values = [1, inf]}", "emitters[0].lifetime.values: inf needs"),
    (POINT + "transform = {times = [0], values = [[1]]}", "emitters[0].transform.values[0]: expected a 4x4"),
    (MESH + "mesh = {times = [0, 9], values = ['empty.obj', 'x.ply']}", "emitters[0].mesh.values[1]: x.ply: no such"),
    (MESH + "mesh = {times = [0], values = ['empty.obj']}", "emitters[0].mesh.values[0]: empty.obj: the mesh is"),
    (MESH + "mesh = {times = [0], values = ['empty.obj']}\nup = 'w'", "emitters[0].up: expected one of"),
    (MESH + "mesh = {times = [0], values = ['empty.obj']}\nsize = 1", "emitters[0].size: does not apply"),
    (POINT + "[render]\nmode = {times = [0], values = ['opaque']}", "render.mode.values: only numbers"),
]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_gets_one_line_with_file_and_key(text, message):
    Path("empty.obj").touch()
    Path("s.toml").write_text(text)
    with pytest.raises(SceneError) as caught:
        Scene("s.toml")
    assert str(caught.value).startswith("s.toml: " + message)
    assert "\n" not in str(caught.value)


def test_a_missing_scene_is_named():
    with pytest.raises(SceneError, match="did you mean 'lorenz'"):
        Scene("lorentz")
    with pytest.raises(SceneError, match=r"gone\.toml: cannot be read"):
        Scene("gone.toml")


def test_a_scene_saved_on_windows_finds_files_beside_it():
    Path("work/parts").mkdir(parents=True)
    Path("work/parts/é.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    Path("work/s.toml").write_text(MESH + "mesh = 'parts\\é.obj'\n", "utf-8-sig", newline="\r\n")
    assert Scene("work/s.toml").files == (Path("work/s.toml"), Path("work/parts/é.obj"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 2.5, 10, 15, 30]),
        ({"ease": "smooth"}, [0, 10 * (3 / 4**2 - 2 / 4**3), 10, 10 + 20 * (3 / 4**2 - 2 / 4**3), 30]),
        ({"ease": "step"}, [0, 0, 10, 10, 30]),
        ({"repeat": True}, [0, 2.5, 10, 15, 5]),
    ],
)
def test_keyframes_follow_their_formula(options, expected):
    track = Keyframes(times=[1, 2, 4], values=[0.0, 10.0, 30.0], **options)
    assert [track.at(time) for time in (0, 1.25, 2, 2.5, 4.5)] == pytest.approx(expected)


def test_builtin_scenes_load():
    assert {"lorenz", "fountain", "picture", "mesh"} <= set(builtin_scenes())
    assert all(Scene(name).path == path for name, path in builtin_scenes().items())


def test_the_key_reference_is_current():
    tool = runpy.run_path(str(ROOT / "tools/scene_reference.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run: python tools/scene_reference.py"

"""Attributes, rules, their parameters and nested regions, as a scene file gives them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clarion.errors import BuildError, SceneError
from clarion.geometry import Mesh
from clarion.scene import Player, Scene

pytestmark = pytest.mark.filterwarnings("ignore:.*has its own OpenCL C")

POINT = '[[emitters]]\ntype = "point"\nburst = 4\n'
RULE = POINT + '[[rules]]\non_step = ""\n'
GOAL = POINT + '[[forces]]\ntype = "goal"\n'
TRIANGLE = "v 0 0 {0}\nv 1 0 {0}\nv 0 1 {0}\nf 1 2 3\n"

FAULTS = [
    ('attributes = { heat = "flaot" }\n' + POINT, "attributes.heat: unknown type 'flaot'; did you mean 'float'?"),
    ('attributes = { heat = "half" }\n' + POINT, "attributes.heat: unknown type 'half'"),
    ('attributes = { "a b" = "int" }\n' + POINT, "attributes.a b: "),
    ('attributes = ["heat"]\n' + POINT, "attributes: expected object"),
    ("[[systems]]\nname = 'a'\nemitters = [{ type = 'point' }]\n" * 2, "systems[1].name: systems[0] is called 'a'"),
    ('dimensions = 2\nmodel = { type = "flock" }\n' + POINT, "dimensions: does not apply to a flock"),
    (RULE + "on_stop = ''", "rules[0].on_stop: unknown key; did you mean 'on_step'?"),
    (RULE + "on_birth = 1", "rules[0].on_birth: expected text"),
    (RULE + "header = 'gone.cl'", "rules[0].header: gone.cl: no such file"),
    (RULE + "on_birth = 'p.velocity = (1, 2, 3);'", "rules[0]: s.toml:6: in OpenCL C, (1, 2, 3) is only its last"),
    (RULE + "parameters.a = 'gone.png'", "rules[0].parameters.a: gone.png: no such file"),
    (RULE + "parameters.a = 'junk.png'", "rules[0].parameters.a: cannot read junk.png"),
    (RULE + "parameters.a = 'junk.npy'", "rules[0].parameters.a: junk.npy: cannot be read as a NumPy array"),
    (RULE + "parameters.a = 'tours'", "rules[0].parameters.a: 'tours' is no mesh file or primitive; did you mean"),
    (RULE + "parameters.a = { mesh = 'cube', sise = 1 }", "rules[0].parameters.a.sise: unknown key; did you mean"),
    (RULE + "parameters.a = { mesh = 'cube', size = 0 }", "rules[0].parameters.a.size: expected a number above 0"),
    (RULE + "parameters.a = [[1, 2], [3]]", "rules[0].parameters.a: the rows of a must be equally long"),
    (RULE + "parameters.a = nan", "rules[0].parameters.a: expected a finite number"),
    (RULE + "parameters.a = { times = [0, 1], values = [1, [1, 2]] }", "rules[0].parameters.a.values: expected values"),
    (POINT + "within = 'box'", "emitters[0].within: expected one table"),
    (POINT + "within = { shap = 'box' }", "emitters[0].within.shap: unknown key; did you mean 'shape'?"),
    (POINT + "within.falloff = { times = [0], values = [-1] }", "emitters[0].within.falloff.values[0]: expected float"),
    (GOAL + "target = 'gone.obj'", "forces[0].target: gone.obj: no such file"),
    (GOAL + "target = 'junk.png'\nup = 'y'", "forces[0].up: applies only beside a mesh"),
    (POINT + "[appearance]\ndetail = 8", "appearance.detail: applies only beside a mesh"),
    ('[[emitters]]\ntype = "mesh"\nmesh = "quad"\nmask = [1, -1]', "emitters[0].mask: expected a picture, or a finite"),
]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text):
    Path("s.toml").write_text(text, newline="")
    return Scene("s.toml")


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_names_the_file_and_the_key(text, message):
    for name in "junk.png", "junk.npy":
        Path(name).write_text("junk")
    with pytest.raises(SceneError) as caught:
        load(text)
    assert str(caught.value).startswith("s.toml: " + message)


def test_code_reads_every_kind_of_parameter_and_follows_its_keyframes(ctx):
    np.save("whole.npy", np.arange(6, dtype="i4") * 7)
    Image.new("RGB", (2, 2), (0, 51, 0)).save("green.png")
    for height in 1, 3:
        Path(f"{height}.obj").write_text(TRIANGLE.format(height))
    Path("birth.cl").write_text("p.count = whole[5] + len(row);")
    scene = load(f"""
        capacity = 4
        fps = 2
        attributes = {{ seen = "float4", moving = "float3", count = "int" }}
        {POINT}
        [[rules]]
        on_birth = "birth.cl"
        on_step = '''
            p.seen = (float4)(pair.y, grid[1][4], sample(picture, (float2)0.5).y, closest_point(ball, 0).distance);
            p.moving = (float3)(rising, closest_point(lid, 0).distance, other);'''
        [rules.parameters]
        pair = [1, 2]
        row = [1, 2, 3, 4, 5]
        grid = [[0, 0, 0, 0, 0], [0, 0, 0, 0, 9]]
        whole = "whole.npy"
        picture = "green.png"
        ball = {{ mesh = "cube", size = 6 }}
        lid.mesh = {{ times = [0, 2], values = ["1.obj", "3.obj"] }}
        rising = {{ times = [0, 2], values = [0, 8] }}
        other = {{ times = [0, 2], values = [0, 8] }}
    """)
    assert {path.name for path in scene.files} == {"s.toml", "birth.cl", "whole.npy", "green.png", "1.obj", "3.obj"}
    player = Player(ctx, scene, draw=False)
    player.step()
    values = player.systems[0].read().attributes
    assert values["count"].tolist() == [40] * 4
    assert values["seen"][0] == pytest.approx([2, 9, 0.2, 3])
    assert values["moving"][0] == pytest.approx([2, 1.5, 2])

    rule = player.systems[0].rules[0]
    rule.parameters = rule.parameters | {"other": -1}  # as a slider does
    player._drop_keyframes(rule, "parameters")
    player.step()
    assert player.systems[0].read().attributes["moving"][0] == pytest.approx([4, 2, -1])


CODE = {
    "one line": ('[[rules]]\non_step = "p.size = oops;"', "s.toml:8"),
    "several lines": (
        '[[rules]]\non_birth = "p.size = 1;"\non_step = """\np.size = 1;\n\np.size = oops;"""',
        "s.toml:12",
    ),
    "from Windows": ("[[rules]]\r\non_step = '''p.size = 1;\r\np.size = oops;\r\n'''", "s.toml:9"),
    "escapes": ('[[rules]]\non_step = "p.size = 1;\\np.size = oops;"', "rules[0].on_step:2"),
    "a force": ("[[forces]]\ntype = 'custom'\nsource = 'v * oops'", "s.toml:9"),
    "a flow": ("[model]\ntype = 'flow'\nsource = 'f()'\nheader = '''\nfloat f() { return oops; }'''", "s.toml:11"),
}


@pytest.mark.parametrize(("text", "line"), CODE.values(), ids=CODE)
def test_a_build_error_points_to_the_line_of_the_scene_file(ctx, text, line):
    decoys = "# it's \"a = '''\n'name' = '''= \"\n#'''\n"
    with pytest.raises(BuildError) as caught:
        Player(ctx, load(decoys + POINT + text), draw=False)
    assert f"{line}: error: use of undeclared identifier 'oops'" in str(caught.value)


def test_a_region_follows_its_keyframes_in_each_player_alone(ctx):
    scene = load(
        "capacity = 4\nfps = 1\n" + POINT + "within.position = { times = [0, 2], values = [[0, 0, 0], [4, 0, 0]] }"
    )
    first, second = (Player(ctx, scene, draw=False) for _ in range(2))
    first.step()
    assert [each.systems[0].emitters[0].within.position[0] for each in (first, second)] == [2, 0]


def test_targets_masks_and_instanced_meshes_are_files_or_primitives():
    Image.new("L", (2, 2)).save("a.png")
    np.save("weights.npy", np.arange(3.0))
    Path("a.obj").write_text(TRIANGLE.format(0))
    Path("uv.obj").write_text("vt 0 0\n" + TRIANGLE.format(0).replace("f 1 2 3", "f 1/1 2/1 3/1"))
    (plan,) = load("""
        appearance = { mesh = "sphere", detail = 6, size = 0.1 }
        forces = [{ type = "goal", target = "cube", size = 3 }, { type = "goal", target = "a.png" }]
        emitters = [
            { type = "mesh", mesh = "a.obj", mask = "weights.npy" },
            { type = "mesh", mesh = "a.obj", mask = [0, 1, 2] },
            { type = "mesh", mesh = "uv.obj", mask = "a.png" },
        ]
    """)._systems
    appearance = plan.tables["appearance"].record
    assert appearance.size == 0.1 and np.array_equal(appearance.mesh.vertices, Mesh.primitive("sphere", 6).vertices)
    mesh, picture = (entry.record.target for entry in plan.lists["forces"])
    assert np.ptp(mesh.bounds) == 3 and picture == Path("a.png")
    *weights, picture = (entry.record.mask for entry in plan.lists["emitters"])
    assert np.array_equal(weights, [[0, 1, 2]] * 2) and picture == Path("a.png")

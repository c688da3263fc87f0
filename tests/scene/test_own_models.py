"""A model that is defined outside Clarion, with attributes of many types, in scene files and caches."""

import meshio
import numpy as np
import pytest
from pxr import Usd, UsdGeom

import clarion
from clarion import particles
from clarion.distributed.player import ShardPlayer
from clarion.distributed.threads import run_in_threads
from clarion.errors import ArgumentError, SceneError
from clarion.io.cache import ShardCacheWriter
from clarion.records import Positive, setting
from clarion.scene import CacheWriter, Player, PointCloud, Scene

COUNT = 5
TYPES = {
    "Mass": clarion.float32,
    "goal": clarion.float3,
    "cell": clarion.int2,
    "flags": clarion.uchar4,
    "level": clarion.short,
    "serial": clarion.uint64,
    "weights": clarion.float8,
}
SCHEMA = tuple(particles.Attribute(name, each) for name, each in TYPES.items())
VALUES = {
    each.name: (np.arange(COUNT * np.prod(each.shape, dtype=int)) + index)
    .reshape(COUNT, *each.shape)
    .astype(each.dtype)
    for index, each in enumerate(SCHEMA)
}
SCENE = "capacity = 5\npoints = 'start.ply'\n[model]\ntype = 'tagged'\n"


@pytest.fixture(scope="module")
def model():
    class Tagged(particles.Model, kind="tagged"):
        reach: Positive = setting(default=1.0)
        attributes, can_shard, resolution_setting = SCHEMA, True, "reach"

        def default_appearance(self):
            return {"colors": ["#ff0000"]}

        def check(self):
            if self.reach > 10:
                raise ArgumentError("Tagged.reach: too far")

    yield Tagged
    Tagged.kind = None  # so that other tests find only Clarion's own kinds


@pytest.fixture
def system(ctx, model):
    system = particles.System(ctx, COUNT, model=model())
    system.add(np.arange(COUNT * 3).reshape(COUNT, 3), attributes=VALUES)
    return system


def cached(path, systems):
    with CacheWriter(path) as cache:
        cache.write(systems)
    return path


def with_attribute(ctx, name, data_type):
    class Other(particles.Model):
        attributes = (particles.Attribute(name, data_type),)

    return particles.System(ctx, COUNT, model=Other())


def assert_same(found):
    for name, values in VALUES.items():
        np.testing.assert_array_equal(np.reshape(found[name], values.shape), values, name)


def test_usd_has_a_primvar_for_each_attribute(system, tmp_path):
    stage = Usd.Stage.Open(str(cached(tmp_path / "c.usdc", system)))
    primvars = {name: UsdGeom.PrimvarsAPI(stage.GetPrimAtPath("/Particles/system0")).GetPrimvar(name) for name in TYPES}
    assert_same({name: np.array(each.Get(0)) for name, each in primvars.items()})
    assert {each.GetInterpolation() for each in primvars.values()} == {"vertex"}
    declared = [f"{each.GetTypeName()} {each.GetElementSize()}" for each in primvars.values()]
    assert declared == ["float[] 1", "float3[] 1", "int2[] 1", "uchar[] 4", "int[] 1", "uint64[] 1", "float[] 8"]


def test_vtk_has_each_attribute_and_zeros_for_a_system_that_lacks_it(ctx, system, tmp_path):
    plain = particles.System(ctx, 2)
    plain.add(np.zeros((2, 3)))
    data = meshio.read(cached(tmp_path / "%d.vtu", [plain, system]).with_name("0.vtu")).point_data
    assert list(data) == ["id", "velocity", "color", "size", "age", "system", *TYPES]
    assert all(data[name].dtype == values.dtype and not data[name][:2].any() for name, values in VALUES.items())
    assert_same({name: values[2:] for name, values in data.items()})


def test_ply_has_a_property_for_each_component(system, tmp_path):
    header, _, body = cached(tmp_path / "c.ply", system).read_bytes().partition(b"end_header\n")
    properties = [line.split()[1:] for line in header.decode().splitlines() if line.startswith("property")]
    rows = np.frombuffer(body, [(name, {"float": "f4"}.get(kind, kind)) for kind, name in properties])
    found = {name: [rows[field] for field in rows.dtype.names if field.split("_")[0] == name] for name in TYPES}
    assert_same({name: np.transpose(columns) for name, columns in found.items()})
    assert PointCloud.load(tmp_path / "c.ply").attributes == {}
    assert_same(PointCloud.load(tmp_path / "c.ply", attributes=system.attributes).attributes)
    with pytest.raises(ArgumentError, match="expected a model's `attributes`"):
        PointCloud.load(tmp_path / "c.ply", attributes=["goal"])


def test_a_scene_names_the_model_and_starts_from_a_cached_frame(ctx, system, write, tmp_path):
    cached(tmp_path / "start.ply", system)
    player = Player(ctx, Scene(write(SCENE + "reach = { times = [0, 1], values = [1, 3] }")), fps=2, draw=False)
    player.step()
    (played,) = player.world
    assert played.model.reach == 2 and player.world.time == pytest.approx(0.5)
    assert_same(played.read().attributes)


def test_a_scene_follows_what_the_model_declares(ctx, model, write):
    text = "capacity = 5\nemitters = [{ type = 'ball', pool = 5 }]\n[model]\ntype = 'tagged'\n"
    (system,) = Player(ctx, Scene(write(text)), particles=40, draw=False).systems
    assert system.model.reach == pytest.approx(0.5) and system.appearance.colors == ((1, 0, 0, 1),)
    with pytest.raises(SceneError, match=r"model\.reach: too far"):
        Scene(write(text + "reach = { times = [0, 1, 2], values = [1, 11, 1] }"))


def test_shards_write_the_attributes_together(ctx, system, write, tmp_path):
    cached(tmp_path / "start.ply", system)
    path = write(SCENE)

    def work(comm):
        player = ShardPlayer(clarion.Context(ctx.device), Scene(path), comm, draw=False)
        player.step()
        with ShardCacheWriter(tmp_path / "shards.ply", 30, comm) as cache:
            cache.write(player.world)

    run_in_threads(2, work)
    assert_same(PointCloud.load(tmp_path / "shards.ply", attributes=SCHEMA).attributes)


@pytest.mark.parametrize(
    ("file", "name", "message"),
    [
        ("c.ply", "red", "has a property `red` already"),
        ("c.usdc", "displayColor", "has a primvar `displayColor`"),
        ("c.pvd", "goal", "one column `goal` for all the systems"),
    ],
)
def test_a_name_that_a_format_cannot_hold_is_refused_at_once(ctx, system, tmp_path, file, name, message):
    with CacheWriter(tmp_path / file) as cache, pytest.raises(ArgumentError, match=f"{file}: .*{message}"):
        cache.write([system, with_attribute(ctx, name, clarion.float32)])
    assert not (tmp_path / file).exists()

"""Shards make between them exactly what one device makes."""

import numpy as np
import pytest

import clarion
from clarion.distributed.player import ShardPlayer, require_shardable
from clarion.particles._storage.stripes import Stripes
from clarion.render import _renderer
from clarion.render._film.film import Film
from clarion.render._shards.packed_tiles import PackedTiles
from clarion.render._splat import staging
from clarion.render._splat.resolve import AdditiveResolver
from clarion.scene import Scene
from clarion.scene.batch import BatchPlayer


def play(player, frames=14):
    """Each frame's picture if it draws, and each system's particles and dropped births at the end."""
    pictures = []
    for _ in range(frames):
        player.step()
        pictures += [player.read()] if player.draws else []
    return pictures, [system.read() for system in player.systems], [system.dropped for system in player.systems]


@pytest.mark.parametrize(("name", "draw"), [("spray", False), ("flows", True)])
def test_particles_and_pictures_equal_those_of_one_device(ctx, in_shards, load, name, draw):
    pictures, states, dropped = play(BatchPlayer(ctx, load(name), draw=draw))
    assert dropped[-1] > 0 and (states[0].id >> np.uint64(32)).max() > 0
    assert not draw or len(np.unique(pictures[-1].reshape(-1, 4), axis=0)) > 200

    for shards in 1, 2, 3:
        results = in_shards(shards, lambda context, comm: play(ShardPlayer(context, load(name), comm, draw=draw)))
        np.testing.assert_array_equal(results[0][0], pictures)
        assert all(result[2] == dropped for result in results)
        for index, state in enumerate(states):
            parts = [result[1][index] for result in results]
            assert all((part.id[1:] > part.id[:-1]).all() for part in parts)
            order = np.argsort(np.concatenate([part.id for part in parts]))
            for column in "id", "position", "velocity", "color", "age", "size":
                joined = np.concatenate([getattr(part, column) for part in parts])[order]
                assert joined.tobytes() == getattr(state, column).tobytes(), (shards, index, column)
    if name == "flows":  # its second system is a thirtieth full, and still well spread
        counts = [len(result[1][1]) for result in results]
        assert max(counts) - min(counts) <= 4096 < min(counts)


@pytest.mark.parametrize("mode", ["additive", pytest.param("opaque", marks=pytest.mark.long)])
def test_layers_and_alpha_equal_those_of_one_device(ctx, in_shards, load, mode):
    def film(player):
        look = player.renderer.look
        look.mode, look.background, look.auto_exposure = mode, "#00000000", False
        player.keep_layers()
        for _ in range(3):
            player.step()
        return {"picture": player.read(), **vars(player.read_layers())}

    alone = film(BatchPlayer(ctx, load("flows")))
    shared = in_shards(2, lambda context, shards: film(ShardPlayer(context, load("flows"), shards)))[0]
    assert alone["velocity"].any(axis=-1).sum() > 100 and alone["picture"][..., 3].min() == 0
    np.testing.assert_equal(shared, alone)


def test_spheres_are_drawn_opaque_among_colliders_with_a_notice(ctx, in_shards, load):
    def film(player, mode):
        player.renderer.look.mode = mode
        return list(player.frames(3)), getattr(player, "notice", None)

    alone, _ = film(BatchPlayer(ctx, load("paused")), "opaque")
    shared, notice = in_shards(2, lambda context, comm: film(ShardPlayer(context, load("paused"), comm), "spheres"))[0]
    np.testing.assert_array_equal(shared, alone)
    assert (alone[0] != alone[2]).any()
    assert "'spheres'" in notice and "'opaque'" in notice


@pytest.mark.long
@pytest.mark.parametrize(("point_size", "shutter"), [(1, 0), (4, 0), (1, 180)])
def test_bands_get_all_the_light_beside_private_planes(in_shards, ctx, load, monkeypatch, point_size, shutter):
    """Whole batches of points go through the planes. Part-full batches, discs and blurred points go past them."""
    if not ctx.device.prefers_long_loops:
        pytest.skip("only a CPU has private planes")

    def film(player):
        player.renderer.look.point_size, player.renderer.camera.shutter = point_size, shutter
        return list(player.frames(3))

    alone = film(BatchPlayer(ctx, load("paused"), size=(500, 61)))
    monkeypatch.setattr(staging, "kind_for", lambda *_: staging.PrivatePlanes)
    shared = in_shards(2, lambda context, comm: film(ShardPlayer(context, load("paused"), comm, size=(500, 61))))[0]
    assert len(np.unique(alone[-1].reshape(-1, 4), axis=0)) > 200
    np.testing.assert_array_equal(shared, alone)


@pytest.mark.long
@pytest.mark.parametrize("size", [(50, 411), (33, 2)])
def test_bands_equal_one_device_over_a_backdrop_and_after_a_transparent_film(in_shards, ctx, load, size):
    """The first size has glow cells of three pixels. The second has one row of cells, so two shards have no band."""

    def film(player):
        pictures = []
        for background in "#203040", "#00000000", "#203040":
            player.renderer.look.background = background
            pictures += player.frames(2)
        return pictures

    alone = film(BatchPlayer(ctx, load("paused"), size=size))
    shared = in_shards(3, lambda context, comm: film(ShardPlayer(context, load("paused"), comm, size=size)))[0]
    assert len(np.unique(alone[-1].reshape(-1, 4), axis=0)) > 5
    np.testing.assert_array_equal(shared, alone)


@pytest.mark.parametrize("wide", [True, False])
def test_packed_tiles_carry_exactly(ctx, wide):
    if wide and not _renderer._has_wide_atomics(ctx):
        pytest.skip("the device has no 64-bit atomics")
    size, pixels = (9, 5), 45

    def words(light):
        """The layout of accumulation.cl, in Python's own integers."""
        red, green, blue = light
        if not wide:
            carries = (red >> 32) | (green >> 32) << 10 | (blue >> 32) << 20
            return np.array([red % 2**32 | green % 2**32 << 32, blue % 2**32 | carries << 32], "u8").ravel()
        green = green + (red >> 21)
        blue = blue + (green >> 21)
        carries = red >> 21 | (green >> 21) << 21 | (blue >> 21) << 42
        low = red % 2**21 | green % 2**21 << 21 | blue % 2**21 << 42 | np.minimum(carries, 1) << 63
        return np.array([low, carries], "u8").ravel()

    random = np.random.default_rng(1)
    ours, theirs = (random.integers(2 ** random.choice([0, 21, 32, 39], pixels), size=(3, pixels)) for _ in range(2))
    resolver = AdditiveResolver(Film(ctx, size, linear=False), wide)
    tiles = PackedTiles(resolver, wide)
    resolver.accum.write(words(theirs.astype(object)))
    packed = tiles.pack()
    assert not resolver.accum.read().any()
    lit, carried = theirs.any(axis=0), words(theirs.astype(object))[pixels:] > 0
    assert packed.size == 2 + lit.sum() + (carried if wide else lit).sum()
    resolver.accum.write(words(ours.astype(object)))
    tiles.merge(packed)
    np.testing.assert_array_equal(resolver.accum.read(), words((ours + theirs).astype(object)))


@pytest.mark.parametrize(("capacity", "shards"), [(1, 3), (13_001, 2), (10**8 + 7, 5), (2**31, 3), (2**31, 1000)])
def test_stripes_deal_every_slot_once_and_evenly(capacity, shards):
    stripes = [Stripes.of(capacity, shard, shards) for shard in range(shards)]
    for end in capacity, capacity // 7:
        held = [each.held(end) for each in stripes]
        assert sum(held) == end and max(held) - min(held) <= max(4096, capacity / shards / 500)


@pytest.mark.parametrize(("name", "word"), [("dam-break", "fluid"), ("flock", "flock"), ("raytracing", "ray-traced")])
def test_what_cannot_be_shared_is_refused(name, word):
    with pytest.raises(clarion.ArgumentError, match=f"{word}.*without mpirun or --devices"):
        require_shardable(Scene(name))

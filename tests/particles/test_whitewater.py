import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.scene import Player, Scene

SPRAY, FOAM, BUBBLE = range(3)
SPACING, FRAME = 0.05, 1 / 60
TANK = np.array([(0, 0, 0), (1.6, 0.4, 1)])
POST = np.array([(1.0, 0.0, 0), (1.3, 0.4, 0.4)])


def liquid(ctx, size, scale=1.0):
    """Every one has the same make-up, so that its programs are built once."""
    model = ps.Liquid(spacing=SPACING * scale, bounds=TANK * scale, max_step=FRAME * scale**0.5)
    water = ps.BoxEmitter(size=np.multiply(size, scale), position=np.multiply(size, scale / 2), fill=True)
    post = ps.BoxCollider(size=np.ptp(POST, axis=0) * scale, position=POST.mean(axis=0) * scale)
    capacity = round(np.prod(size) / SPACING**3)
    return ps.System(ctx, capacity, model=model, emitters=[water], forces=[ps.Gravity()], colliders=[post])


def dam(ctx, capacity=5000, scale=1.0, **settings):
    pool = liquid(ctx, (0.5, 0.4, 0.8), scale)
    return ps.World([pool, ps.System(ctx, capacity, model=ps.Whitewater(pool, **settings))])


def calm(ctx, **settings):
    """Water 0.3 m deep behind the post, which keeps the floor beyond it dry."""
    pool = liquid(ctx, (1, 0.4, 0.3))
    foam = ps.System(ctx, 5000, model=ps.Whitewater(pool, **settings))
    return ps.World([pool, foam]), foam


def bits(system):
    state = system.read()
    return [each.tobytes() for each in (state.id, state.position, state.velocity, state.size, state.attributes["kind"])]


def test_calm_water_makes_none_and_a_bubble_rises_turns_to_foam_and_fades(ctx):
    world, foam = calm(ctx, lifetime=1.0)
    foam.add([(0.5, 0.2, 0.1)], lifetime=1.5)
    states = []
    for _ in range(30):
        world.advance(0.1)
        states.append(foam.read())
    assert max(len(each.id) for each in states) == 1 and not len(states[-1].id)
    alive = [each for each in states if len(each.id)]
    kinds = [each.attributes["kind"][0] for each in alive]
    assert kinds[0] == BUBBLE and kinds[-1] == FOAM and kinds == sorted(kinds, reverse=True)
    np.testing.assert_allclose(alive[-1].position[0], (0.5, 0.2, 0.3), atol=SPACING / 2)
    assert alive[-1].size[0] < 0.6 * alive[0].size[0]


@pytest.mark.parametrize("forces", [(), pytest.param((ps.Gravity((0, 0, -3)),), marks=pytest.mark.long)])
def test_spray_flies_by_the_liquids_gravity_or_its_own_and_ends_on_dry_ground(ctx, forces):
    world, foam = calm(ctx)
    foam.forces += forces
    starts = np.array([(1.5, 0.2, 0.9), (1.15, 0.2, 0.9), (0.5, 0.2, 0.9)])  # over the floor, the post and the water
    ids = foam.add(starts)
    world.advance(0.2)
    state, gravity = foam.read(), 3 if forces else 9.81
    assert (state.attributes["kind"] == SPRAY).all()
    np.testing.assert_allclose(0.9 - state.position[:, 2], gravity * 0.2**2 / 2, rtol=0.12)  # the air slows it a little
    world.advance(0.8)
    assert foam.read().id.tolist() == [ids[2]]


def test_a_splash_makes_each_kind_in_its_place_and_none_leaves_the_tank_or_enters_a_collider(ctx):
    pool, foam = world = dam(ctx, amount=3)
    crowds = {SPRAY: [], FOAM: [], BUBBLE: []}
    for _ in range(12):
        world.advance(0.1)
        state, water = foam.read(), pool.read().position
        assert ((state.position >= TANK[0]) & (state.position <= TANK[1])).all()
        assert not (np.abs(state.position[:, [0, 2]] - (1.15, 0)) < (0.145, 0.395)).all(axis=1).any()
        inner = np.abs(state.position[:, 1] - 0.2) < 0.1
        near = (np.linalg.norm(state.position[inner, None] - water, axis=-1) < 2 * SPACING).sum(axis=1)
        for kind, counts in crowds.items():
            counts += near[state.attributes["kind"][inner] == kind].tolist()
    assert min(map(len, crowds.values())) > 20
    spray, riding, bubbles = (np.median(counts) / (4 / 3 * np.pi * 2**3) for counts in crowds.values())
    assert spray < 0.25 < riding < 0.65 < bubbles  # the share of the space round them that is water


def test_the_amount_and_the_lifetime_set_how_much_there_is_within_the_capacity(ctx):
    pool = liquid(ctx, (0.5, 0.4, 0.8))
    settings = {"lifetime": 50}, {"lifetime": 50, "amount": 2}, {"lifetime": 0.1}, {"amount": 0}, {"amount": 1000}
    systems = [ps.System(ctx, 5000, model=ps.Whitewater(pool, **each)) for each in settings]
    ps.World([pool, *systems]).advance(0.9)
    usual, double, brief, none, flood = (each.count for each in systems)
    assert usual > 200 and double == pytest.approx(2 * usual, rel=0.15) and 0 < brief < 0.7 * usual and none == 0
    assert 4500 < flood <= 5000 and systems[-1].dropped > 0 == systems[0].dropped


@pytest.mark.long
def test_it_looks_alike_at_any_scale_and_capacity(ctx):
    shares = []
    for scale, capacity in (1, 5000), (100, 5000), (1, 20_000):
        _, foam = world = dam(ctx, capacity, scale)
        world.advance(0.9 * scale**0.5)  # by Froude's similarity
        shares.append((foam.read().size ** 2).sum() / scale**2)
    np.testing.assert_allclose(shares[1:], shares[0], rtol=0.25)


def test_it_repeats_in_any_order_and_across_a_checkpoint(ctx, tmp_path):
    first, second = dam(ctx), ps.World(dam(ctx).systems[::-1])
    for world in first, second:
        world.advance(0.6)
    first.save(tmp_path / "dam.ckpt")
    loaded = ps.World.load(ctx, tmp_path / "dam.ckpt")
    assert bits(loaded.systems[1]) == bits(first.systems[1])
    for world in first, second, loaded:
        world.advance(0.2)
    expected = bits(first.systems[1])
    assert first.systems[1].count > 100 and expected == bits(second.systems[0]) == bits(loaded.systems[1])
    first.reset()
    first.advance(0.6)
    first.advance(0.2)
    assert bits(first.systems[1]) == expected

    foam = first.systems[1]
    before = foam.read().id
    foam.advance(0.1)  # a liquid that stands still makes no more
    assert np.isin(foam.read().id, before).all()
    with pytest.raises(clarion.ArgumentError, match=r"Whitewater\.source: 'system 0' is only a name"):
        ps.System.load(ctx, tmp_path / "dam.ckpt", index=1).advance(FRAME)


def test_only_a_liquid_is_a_source(ctx):
    with pytest.raises(clarion.ArgumentError, match="is a Ballistic, but only a Liquid makes whitewater"):
        ps.Whitewater(ps.System(ctx, 1))
    for source in None, ps.Liquid(spacing=SPACING, bounds=TANK):
        with pytest.raises(clarion.ArgumentError, match=r"the particles\.System whose model is the Liquid"):
            ps.Whitewater(source)
    with pytest.raises(clarion.ArgumentError, match="takes no EventEmitter"):
        ps.System(ctx, 1, model=ps.Whitewater("pool"), emitters=[ps.EventEmitter()])


SCENE = """
[[systems]]
capacity = 2000
model = { type = "whitewater", source = "pool" }

[[systems]]
name = "pool"
capacity = 1280
model = { type = "liquid", spacing = 0.05, bounds = [[0, 0, 0], [1.6, 0.4, 1]] }
emitters = [{ type = "box", size = [0.5, 0.4, 0.8], position = [0.25, 0.2, 0.4], fill = true }]
forces = [{ type = "gravity" }]
colliders = [{ type = "box", size = [0.3, 0.4, 0.3], position = [1.15, 0.2, 0.15] }]
"""


@pytest.mark.long
def test_a_scene_file_names_the_liquid_and_is_drawn_as_a_surface(ctx, tmp_path):
    path = tmp_path / "dam.toml"
    path.write_text(SCENE)
    player = Player(ctx, Scene(path), size=(64, 36))
    for _ in range(8):
        player.step(0.1)
    assert player.renderer.look.mode == "surface" and player.systems[0].count > 50
    path.write_text(SCENE.replace('source = "pool"', 'source = "poll"'))
    with pytest.raises(clarion.Error, match=r"model\.source: no system is called 'poll'"):
        Scene(path)
    path.write_text(SCENE.replace('type = "liquid"', 'type = "fluid"'))
    with pytest.raises(clarion.Error, match=r"model\.source.* is a Fluid, but only a Liquid"):
        Player(ctx, Scene(path), size=(64, 36))


@pytest.mark.long
def test_a_thin_wall_keeps_it_in(ctx):
    corners = [(0.33, -1, -1), (0.33, 2, -1), (0.93, 2, 2), (0.93, -1, 2)]  # x = 0.53 + z / 5
    sheet = ps.MeshCollider(Mesh(corners, [(0, 1, 2), (0, 2, 3)]))
    pool = liquid(ctx, (0.5, 0.4, 0.3))
    pool.colliders[:] = [sheet]
    foam = ps.System(ctx, 500, model=ps.Whitewater(pool))
    random = np.random.default_rng(0)
    foam.add(random.uniform((0.1, 0, 0.05), (0.4, 0.4, 0.9), (300, 3)), (6, 0, 0))
    for _ in range(10):
        ps.World([pool, foam]).advance(0.05)
        x, _, z = foam.read().position.T
        assert len(x) > 150 and (x < 0.53 + z / 5 + SPACING / 2).all()
    assert (x > 0.45).sum() > 50

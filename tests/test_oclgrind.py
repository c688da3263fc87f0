"""Runs the project's kernels in Oclgrind, a simulator that reports stray accesses, races and diverging barriers.

Each workload runs in a process of its own. NO_STALE_READS turns off the races that are meant: see accumulation.cl.

Oclgrind cannot run inline PTX, and the kernels that serve OpenGL are not run here.
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import clarion
from clarion import algorithms, geometry, particles, render
from clarion.algorithms._workspace import Tuning, Workspace
from clarion.fields.grid import Grid
from clarion.fields.pressure.solver import PressureSolver, Tiling
from clarion.particles._colliders import deferral
from clarion.render._backdrop import shadows
from clarion.render._grains import painter
from clarion.render._shards.packed_tiles import PackedTiles
from clarion.render._splat import staging
from clarion.render._volume import collider_light
from clarion.render.colormap import ColorMapper

SIZE = (21, 13)


def sums_and_sorts(ctx):
    # Two chunks, of which the first has two tiles and the last is ragged.
    Workspace.of(ctx).tuning = Tuning(1, 2, serial_tile=512) if ctx.device.kind == "cpu" else Tuning(256, 2)
    host = np.random.default_rng(0).integers(0, 200, 8203, "u4")
    x = ctx.buffer(host)
    assert algorithms.reduce(x, "max").read()[0] == host.max()
    out, kept = algorithms.compact(x, ctx.buffer(host > 99))
    assert (out.read(size=int(kept.read()[0])) == host[host > 99]).all()
    assert (algorithms.scan(x, x, inclusive=True).read() == host.cumsum()).all()
    host = host[:2051]
    keys, values = ctx.buffer(host), ctx.buffer(host.astype("c16"))
    algorithms.sort(keys, values, bits=8)
    assert (keys.read() == np.sort(host)).all() and (values.read() == np.sort(host)).all()


def conversions(ctx):
    host = np.arange(21.0).reshape(7, 3)
    halves = ctx.buffer(host, access="write_only").astype(("f2", 3))
    assert (halves.astype(clarion.int3).astype("c8").read() == host).all()
    assert (np.from_dlpack(halves, device="cpu") == host).all()


def color_maps(ctx):
    values = np.random.default_rng(0).random((13, 21, 3), "f4")
    pixels = ColorMapper(ctx).map(ctx.buffer(values, clarion.float3), range=(None, None)).read()
    np.testing.assert_allclose(pixels[..., :3], 255 * (values - values.min()) / np.ptp(values), atol=1)


def particle_steps(ctx):
    ball = geometry.Mesh.primitive("sphere", 4)
    system = particles.System(
        ctx,
        capacity=301,
        emitters=[
            particles.BallEmitter(pool=40, lifetime=0.02, speed=3),
            particles.MeshEmitter(ball, rate=9000, speed=2, lifetime=0.03, lifetime_spread=0.01),
            particles.PictureEmitter(np.full((3, 5, 3), 200, "u1"), burst=30),
        ],
        forces=[particles.Gravity(), particles.Drag(0.2), particles.Vortex(), particles.CurlNoise()],
        colliders=[particles.PlaneCollider(), particles.SphereCollider(kill=True), particles.BoxCollider()],
    )
    ids = system.add(np.ones((9, 3)), color="#ff8030")
    assert system.remove(ids[:4]) == 4
    for _ in range(4):
        system.step(0.015)
    system.write_vertices(ctx.empty(301, clarion.float4), ctx.empty(301, clarion.float4), ctx.empty(301, "f4"))
    assert len(system.sample(50).result()) and len(system.read()) == system.count > 0

    pool = particles.BallEmitter(pool=1101, lifetime=0.01)
    flow = particles.System(ctx, capacity=1101, model=particles.Lorenz(), emitters=[pool])
    flow.advance(0.012)
    assert len(flow.read()) == 1101
    flow.remove(flow.read().id[:3])  # so that it stores ages
    flow.advance(0.004)


def effects(ctx):
    ball, picture = geometry.Mesh.primitive("sphere", 4), np.full((3, 5, 3), 200, "u1")
    patch = geometry.Mesh(ball.vertices, ball.triangles, uv=ball.vertices[:, :2] / 50)
    region = particles.Region("sphere", size=0.8, falloff=0.4)
    emitters = [
        particles.MeshEmitter(patch, pool=40, lifetime=0.02, mask=picture, delay_noise=0.02, delay_spread=0.01),
        particles.MeshEmitter(ball, rate=3000, mask=ball.vertices[:, 0] > 0, within=region, colors=["#ff0000"] * 3),
    ]
    forces = [particles.Goal(picture, color_rate=2), particles.Goal(ball), particles.Drag(within=region)]
    system = particles.System(ctx, capacity=101, emitters=emitters, forces=forces)
    system.advance(0.03)
    assert 50 < len(system.read()) <= 101


def splats(ctx):
    if ctx.device.kind == "cpu":  # so that the two runs cover both kinds of atomics
        ctx.device.extensions -= {"cl_khr_int64_base_atomics"}
    system = particles.System(ctx, capacity=101, colliders=[particles.SphereCollider()])
    system.add(np.random.default_rng(0).normal(size=(101, 3)))
    for mode in "additive", "opaque":
        splatter = render.Splatter(ctx, SIZE, render.Look(mode=mode, point_size=3), render.Camera(position=(0, -5, 0)))
        splatter.draw(system)
        splatter.look.point_size = 1
        splatter.draw(system, 0.001)
        assert splatter.read()[..., :3].std() > 5
    if ctx.device.kind == "gpu":
        staging.kind_for = lambda *_: staging.StagingBuffer
        splatter.look = render.Look(point_size=1)
        splatter.draw(system)
        assert splatter._staging and splatter.read()[..., :3].std() > 5


def large_splats(ctx):
    """Points as a large system draws them, with a pixel that carries, and as shards then pack and merge them."""
    staging.kind_for = lambda *_: staging.StagingBuffer if ctx.device.kind == "gpu" else staging.PrivatePlanes
    system = particles.System(ctx, capacity=700)
    system.add(np.random.default_rng(0).normal(size=(700, 3)) * (np.arange(700) < 100)[:, None])
    splatter = render.Splatter(ctx, (85, 7), render.Look(point_size=1), render.Camera(position=(0, -5, 0)))

    def reduce(resolver):
        assert resolver.accum.read().reshape(2, -1)[1].any()
        tiles = PackedTiles(resolver, wide_atomics=True)
        tiles.merge(tiles.pack())
        return True

    splatter._reduce = reduce
    splatter.draw(system)
    assert splatter.read()[..., :3].std() > 5


def strokes(ctx):
    """Thin and wide streaks and ribbons that leave the picture, as lines and as points."""
    if ctx.device.kind == "cpu":
        ctx.device.extensions -= {"cl_khr_int64_base_atomics"}
    look = particles.Appearance(streak=0.3, trail=0.3, size=0.8, sizes=[1, 0.01])
    source = particles.BallEmitter(rate=30, speed=9, lifetime=0.2)
    system = particles.System(ctx, 7, emitters=[source], colliders=[particles.SphereCollider()], appearance=look)
    for _ in range(25):
        system.step(0.02)
    points = np.random.default_rng(0).normal(size=(83, 3)) * 2
    for mode in "additive", "opaque":
        splatter = render.Splatter(ctx, SIZE, render.Look(mode=mode), render.Camera(position=(0, -3, 0)))
        splatter.draw(system, 0.02)
        assert splatter.read()[..., :3].std() > 5
        splatter.draw_buffers(points, sizes=np.linspace(0, 0.5, 83), velocities=points[::-1], streak=1)
        assert splatter.read()[..., :3].std() > 5


def blurs(ctx):
    """Points, stamps and streaks that leave the picture or pass the eye, behind a solid, and an average of passes."""
    points = np.random.default_rng(0).normal(size=(19, 3)) * 1.5
    camera = render.Camera(position=(0, -3, 0), target=(0, 0, 0), orbit=900, shutter=360, aperture=0.1)
    system = particles.System(ctx, len(points), colliders=[particles.SphereCollider()])
    system.add(points, points[::-1] ** 5)
    splatter = render.Splatter(ctx, SIZE, render.Look(samples=2, point_size=1), camera)
    staging.kind_for = lambda *_: staging.StagingBuffer if ctx.device.kind == "gpu" else None
    splatter.draw(system)
    assert splatter.read()[..., :3].std() > 5
    for mode, streak in ("additive", 0.1), ("opaque", 0):
        splatter.look.mode = mode
        splatter.draw_buffers(points, sizes=np.linspace(0, 0.5, 19), velocities=points[::-1] * 9, streak=streak)
        assert splatter.read()[..., :3].std() > 5


def meshes(ctx):
    """A textured triangle, at sizes that fall in each of a GPU's bins, and one that reaches behind the camera."""
    if ctx.device.kind == "cpu":
        ctx.device.extensions -= {"cl_khr_int64_base_atomics"}
    texture = geometry.Texture(np.full((3, 2, 3), 200, "u1"))
    mesh = geometry.Mesh(np.eye(3), [(0, 1, 2)], uv=np.eye(3, 2) * 3, textures=[texture])
    system = particles.System(ctx, 5, appearance=particles.Appearance(mesh=mesh), colliders=[particles.PlaneCollider()])
    system.add([(0, y, 1) for y in (9, -2, -3.6, -4.9, -9)])
    splatter = render.Splatter(ctx, SIZE, camera=render.Camera(position=(0, -5, 1), target=(0, 0, 1)))
    splatter.draw(system)
    assert splatter.read()[..., :3].max() > 80
    assert splatter._meshes._instances[system].tally.read()[3:].all()


def linear_films(ctx):
    """Each renderer that needs no OpenGL, over the colliders' own film. It is also the liquid surface's workload."""
    fluid = particles.Fluid(spacing=0.2, bounds=((-1, -1, -1), (1, 1, 1)))
    system = particles.System(ctx, capacity=23, model=fluid, colliders=[particles.SphereCollider(radius=0.4)])
    system.add(np.random.default_rng(0).uniform(-0.9, 0.9, (23, 3)))
    camera = render.Camera(position=(0, -5, 1), target=(0, 0, 0))
    looks = render.Look(background="#00000000"), render.Look(mode="darts")
    renderers = [render.Splatter(ctx, SIZE, look, camera) for look in looks]
    for renderer in *renderers, render.SurfaceRenderer(ctx, SIZE, camera=camera), render.RayTracer(ctx, SIZE):
        renderer.keep_layers()
        for _ in range(2):
            renderer.draw(render.Sphere() if isinstance(renderer, render.RayTracer) else system)
        assert 0 < np.isfinite(renderer._film.depth.read()).mean() < 1


def whitewater(ctx):
    """Two jets of liquid meet by a collider. It is also the workload of a cloudy, dyed and shadowed surface."""
    model = particles.Liquid(spacing=0.1, bounds=((0, 0, 0), (0.8, 0.4, 0.8)))
    ball = particles.SphereCollider(radius=0.25, position=(0.4, 0.4, 0))
    pool = particles.System(ctx, 96, model=model, forces=[particles.Gravity()], colliders=[ball])
    points = np.indices((6, 4, 4)).reshape(3, -1).T * 0.1 + (0.15, 0.05, 0.25)
    pool.add(points, np.sign(0.4 - points[:, :1]) * (2, 0, 0) + (0, 0, 2), color="#ff8000")
    foam = particles.System(ctx, 70, model=particles.Whitewater(pool, amount=1000))
    camera = render.Camera(position=(0.4, -2, 1), target=(0.4, 0.2, 0.3))
    shadows._SIDE = 8
    renderer = render.SurfaceRenderer(ctx, SIZE, render.Look(mode="surface", opacity=0.5), camera)
    renderer.draw([pool, foam], 1 / 60)
    assert foam.count


def liquid_walls(ctx):
    """A thin bowl that turns and deforms, and a cone that reaches out of the tank, over a drain."""
    bowl = particles.MeshCollider(geometry.Mesh.primitive("bowl", 8, size=0.7), position=(0.4, 0.4, 0.35))
    cone = particles.MeshCollider(geometry.Mesh.primitive("cone", 4, size=0.6), position=(1, 1, 0))
    model = particles.Liquid(spacing=0.1, bounds=((0, 0, 0), (1.2, 1.2, 0.7)))
    colliders = [bowl, cone, particles.BoxCollider(size=0.4, position=(0.2, 0.2, -0.2), kill=True)]
    pool = particles.System(ctx, 64, model=model, forces=[particles.Gravity()], colliders=colliders)
    pool.add(np.indices((4, 4, 4)).reshape(3, -1).T * 0.1 + (0.25, 0.25, 0.05))
    bowl.rotation, bowl.vertices = (5, 0, 0), bowl.vertices * 1.05
    pool.step(1 / 60)
    assert 0 < pool.count < 64


def mpm_step(ctx):
    """Sand bursts over a thin plate and under a rigid ball, so that some strays from its block."""
    plate = particles.BoxCollider(size=(0.5, 0.5, 0.01), position=(0.4, 0.4, 0.22))
    ball = particles.SphereCollider(radius=0.2, position=(0.4, 0.4, 0.62), density=500)
    model = particles.Sand(spacing=0.1, bounds=((0, 0, 0), (1.2, 0.8, 1)), stiffness=1e3)
    walls = [plate, ball] * (ctx.device.kind == "gpu")  # they are slow to build here
    sand = particles.System(ctx, 18, model=model, forces=[particles.Gravity()], colliders=walls)
    points = np.indices((3, 3, 2)).reshape(3, -1).T * 0.1 + 0.28
    sand.add(points, (points - 0.38) * (200, 0, 0))
    sand.step(1 / 60)
    assert np.ptp(sand.read().position[:, 0]) > 0.5


def gas_step(ctx):
    """A viscous fire in the wind, which reaches out of its bounds, under a sheet that moves. Embers feed it."""
    sheet = particles.BoxCollider(size=(0.3, 0.3, 0.01), position=(0.2, 0.2, 0.24))
    burner = particles.BallEmitter(radius=0.1, fuel=1, speed=9, burst=2, rate=1)
    model = particles.Gas(spacing=0.1, bounds=((0, 0, 0), (0.4, 0.4, 0.4)), viscosity=0.01)
    walls = [sheet] * (ctx.device.kind == "gpu")  # they are slow to build here
    fire = particles.System(ctx, 2, model=model, emitters=[burner], forces=[particles.Wind()], colliders=walls)
    fire._run.solver.fields.solver._budget.next = lambda: 1  # the first solves would queue 40 iterations
    embers = particles.System(ctx, 3, forces=[particles.GasDrag(fire)])
    embers.add([(0.2, 0.2, 0.2), (0.45, 0.4, 0), (9, 0, 0)], (3, -8, 5))
    fire.emitters.append(particles.ParticleEmitter(embers, radius=0.15, inherit=0.1))
    for _ in range(1 + len(walls)):
        sheet.position = np.add(sheet.position, (0, 0, 0.05))
        particles.World([fire, embers]).step(0.05)
    assert fire.volume().flame.any()


def bodies(ctx):
    """Two bodies that touch each other and the floor, in a viscous liquid."""
    model = particles.Liquid(spacing=0.1, bounds=((0, 0, 0), (1, 0.6, 0.6)), viscosity=20)
    ball = particles.SphereCollider(radius=0.15, position=(0.3, 0.3, 0.15), density=2000, velocity=(1, 0, 0))
    cube = geometry.Mesh.primitive("cube")
    box = particles.MeshCollider(cube, scale=0.3, position=(0.6, 0.3, 0.15), density=2000, friction=1)
    water = particles.BoxEmitter(position=(0.5, 0.3, 0.1), size=(1, 0.6, 0.2), fill=True)
    system = particles.System(
        ctx, 120, model=model, emitters=[water], forces=[particles.Gravity()], colliders=[ball, box]
    )
    for _ in range(2):
        system.step(0.01)
    assert system.pose(box)[0, 3] > 0.6


def crowds(ctx):
    """These also build the neighbour grid, with walls and with wrapping."""
    box = (-0.2, -0.2, -0.2), (0.2, 0.2, 0.2)
    for model in particles.Fluid(spacing=0.1, bounds=box), particles.Flock(bounds=box, radius=0.1, wrap=True):
        source = particles.BallEmitter(radius=0.15, rate=19_000, lifetime=0.0015)
        system = particles.System(ctx, capacity=53, model=model, emitters=[source], forces=[particles.Gravity()])
        for _ in range(3):
            system.step(0.001)
        assert 19 < system.count < 53


def crowds_among_walls(ctx):
    """All are born at one point, in a corner of each collider."""
    box, cube = ((-0.2, -0.2, -0.2), (0.2, 0.2, 0.2)), geometry.Mesh.primitive("cube")
    for model in particles.Fluid(spacing=0.1, bounds=box), particles.Flock(bounds=box, radius=0.1):
        walls = [
            particles.MeshCollider(cube, scale=(0.2, -0.3, 0.2), friction=0.5),
            particles.BoxCollider(size=0.19, inside=True),
            particles.SphereCollider(scale=(0.3, 0.4, 0.3), inside=True),
        ]
        source = particles.PointEmitter(position=(0.05, 0.05, 0.05), burst=5)
        system = particles.System(ctx, capacity=7, model=model, emitters=[source], colliders=walls)
        walls[0].rotation = (0, 0, 1)
        system.step(0.001)
        assert len(np.unique(system.read().position, axis=0)) == 5


def grains(ctx):
    """Clouds of grains and balls, some outside the tank, under glass."""

    class Heap(particles.Model):
        default_mode, tank, particle_spacing = "grains", ((-0.3, -0.3, 0), (0.3, 0.3, 0.3)), 0.05

    if ctx.device.kind == "cpu":
        ctx.device.extensions -= {"cl_khr_int64_base_atomics"}
    shadows._SIDE, painter._SUN_SIDES = 8, (8, 16)
    glass = particles.SphereCollider(radius=0.2, glass=True)
    system = particles.System(ctx, 150, model=Heap(), colliders=[glass, particles.BoxCollider(size=0.1)])
    system.add(np.indices((5, 5, 5)).reshape(3, -1).T * 0.04 + (0.12, 0, 0))
    system.add(np.random.default_rng(0).normal(size=(25, 3)) * 0.4)
    camera = render.Camera(position=(0, -0.9, 0.5), target=(0, 0, 0.1))
    splatter = render.Splatter(ctx, SIZE, camera=camera)
    for system.appearance.size, splatter.look.point_size in (0, 0), (0, 3), (0.1, 0):
        splatter.draw(system)
        assert splatter.read()[..., :3].std() > 5
    splatter.read_layers()
    splatter._grains.all_shadows()


def volumes(ctx):
    """Two gases and their embers, by a collider. The second picture is close enough for cells to share rays."""
    collider_light._CPU_SIDE = collider_light._GPU_SIDE = 4
    gases = []
    for low in (-0.2, -0.2, 0), (0, -0.1, 0.1):
        model = particles.Gas(spacing=0.1, bounds=(low, tuple(np.add(low, 0.4))))
        gases.append(particles.System(ctx, 0, model=model))
        gases[-1].write_volume(smoke=0.4, temperature=1500, velocity=(1, 0, 0))
    embers = particles.System(ctx, 5, colliders=[particles.SphereCollider(radius=0.12)])
    embers.add(np.random.default_rng(0).normal(size=(5, 3)) * 0.3)
    camera = render.Camera(position=(0, -1.2, 0.5), target=(0, 0, 0.2))
    splatter = render.Splatter(ctx, SIZE, camera=camera)
    splatter.keep_layers()
    splatter.draw([*gases, embers])
    assert splatter.read()[..., 0].max() > 150
    camera.fov, camera.shutter, splatter.look.samples, splatter.look.mode = 10, 180, 2, "opaque"
    splatter.light.elevation = -10
    splatter.draw([*gases, embers])
    assert splatter.read()[..., 0].max() > 150


def surface_meshes(ctx):
    """A few particles in the corner of a narrow tank, and one on its far wall."""
    system = particles.System(ctx, 9, model=particles.Fluid(spacing=1, bounds=((0, 0, 0), (6, 2, 2))))
    system.add([*np.random.default_rng(0).uniform(0, 2, (7, 3)), (6, 2, 2)])
    assert system.surface().closed


def crowded_cell(ctx):
    grid = geometry.NeighbourGrid(ctx, 1030, 0.5, ((0, 0, 0), (1, 1, 1)))
    points = np.zeros((1030, 4), "f4")
    points[:3] = 0.9
    grid.build(ctx.buffer(points, clarion.float4))
    assert (grid.order.read() == np.roll(np.arange(1030), -3)).all()


def pair_rules(ctx):
    """Neighbours across a periodic edge, and then all pairs in two work-groups, of which the last is ragged."""
    near = particles.PairRule("p.velocity += other.velocity; if (distance < 0.05) kill();", 0.3, period=(1, 1, 0))
    every = particles.PairRule("p.position += 1e-3 * offset; p.seen++; if (p.seen == 3) break;")
    ctx.device.max_group = 32
    for model in particles.Ballistic(), particles.Flock():
        source = particles.BoxEmitter(size=1, burst=45, speed=1)
        system = particles.System(ctx, 47, model=model, emitters=[source], attributes={"seen": "int"})
        system.rules += near, every
        for _ in range(2):
            system.step(0.001)
        assert 32 < system.count < 45 and (system.read().attributes["seen"] == 3).all()


def rules(ctx):
    """Code at each moment reads each kind of parameter, on added, emitted and pooled particles."""
    rule = particles.Rule(
        on_birth="p.color = sample(picture, p.position.xy * 9); p.tag = rows[p.slot].x;",
        on_step="p.size = closest_point(cube, p.position).distance + noise(p.position); if (random() < 0.2) kill();",
        on_collision="p.tag += contact.collider + pixel(picture, 9, -1).x;",
        on_death="p.color = sample_volume(volume, p.position * 9);",
        parameters={
            "picture": np.full((3, 5, 3), 200, "u1"), "volume": np.ones((2, 3, 2, 1)), "rows": np.ones((37, 3)),
            "cube": geometry.Mesh.primitive("cube"),
        },
    )  # fmt: skip
    push = particles.CustomForce("rows[particle.slot] * particle.tag", {"rows": np.ones((37, 3))})
    emitters = [particles.BallEmitter(pool=11, lifetime=0.02, speed=3), particles.BallEmitter(rate=900, speed=3)]
    system = particles.System(
        ctx, 37, emitters=emitters, forces=[push], colliders=[particles.PlaneCollider()], rules=[rule],
        attributes={"tag": "char"},
    )  # fmt: skip
    assert system.write(system.add(np.ones((5, 3))), size=1, attributes={"tag": 2}) == 5
    for _ in range(3):
        system.step(0.015)
    assert 15 < len(system.read()) <= 37 and system.read().attributes["tag"].all()


def events(ctx):
    """A chain and a flock that it feeds, through queues that overflow and wrap round."""
    split = particles.Rule(on_step="if (random() < 0.4) raise_event(split);")
    chain = particles.EventEmitter(on="split", count=2, speed=3, lifetime=0.02, max_events=5, inherit_attributes=["a"])
    emitters = [particles.BallEmitter(pool=35, lifetime=0.02, speed=3), chain]
    source = particles.System(
        ctx, 51, emitters=emitters, colliders=[particles.PlaneCollider()], rules=[split], attributes={"a": "short3"}
    )
    feeds = [particles.EventEmitter(source, on=on, probability=0.5, radius=0.1) for on in ("death", "collision")]
    flock = particles.System(ctx, 29, model=particles.Flock(), emitters=feeds)
    path = source.listen("path", spacing=0.02, max_events=90)
    for _ in range(4):
        particles.World([source, flock]).step(0.015)
    assert len(path.read()) == 90 and source.dropped_events and flock.count == 29


def mesh_queries(ctx):
    mesh = geometry.Mesh.primitive("sphere", 18)
    tree = geometry.BVH(ctx, mesh)
    tree.refit(mesh.vertices * 1.1, swept=True)
    points = np.random.default_rng(0).normal(size=(37, 3))
    assert (tree.rays((0, 0, 0), points).triangle >= 0).all()
    assert (tree.closest(points).triangle >= 0).all()
    tree.rebuild()
    assert tree.contains(points * 0.01).all()


def mesh_collisions(ctx):
    wall = particles.MeshCollider(geometry.Mesh.primitive("sphere", 6), bounce=0.5)
    radius = wall.vertices.max()
    system = particles.System(ctx, capacity=53, colliders=[wall])
    system.add(np.zeros((53, 3)), velocity=np.random.default_rng(0).normal(size=(53, 3)) * 100)
    system.step(0.01)
    wall.vertices, wall.position = wall.vertices * 0.9, (0.01, 0, 0)
    system.step(0.01)
    assert np.linalg.norm(system.read().position, axis=1).max() < radius


def deferred_collisions(ctx):
    """Half of the particles are fired at a ball, so that a GPU's second pass strides through a ragged list."""
    deferral._LEAST_CAPACITY = 0
    ways = np.random.default_rng(0).normal(size=(301, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    for kill in False, True:
        ball = particles.MeshCollider(geometry.Mesh.primitive("sphere", 4), kill=kill)
        system = particles.System(ctx, capacity=301, colliders=[ball])
        system.add(3 * ways, ways * np.resize([300, -300], (301, 1)))
        system.step(0.01)
        assert system.count == (151 if kill else 301)
        assert (system._run._deferral is not None) == (ctx.device.kind == "gpu")


def ray_tracing(ctx):
    ball, texture = geometry.Mesh.primitive("sphere", 6), geometry.Texture(np.full((3, 2, 3), 200, "u1"))
    solids = [
        render.MeshSolid(geometry.Mesh(ball.vertices, ball.triangles, uv=ball.vertices[:, :2] * 9, textures=[texture])),
        render.Sphere(position=(1, 0, 0), material="glass"),
        render.Floor(position=(0, 0, -1), tile=1),
    ]
    tracer = render.RayTracer(ctx, SIZE)
    tracer.draw(solids, samples=2)
    assert tracer.read()[..., :3].std() > 5
    system = particles.System(ctx, 1, colliders=[particles.BoxCollider(position=(0, -1, 0), holdout=True)])
    splatter = render.Splatter(ctx, SIZE, render.Look(mode="opaque", samples=1), render.Camera(shutter=90))
    splatter.solids = solids[1:]
    splatter.draw(system)
    assert splatter.read()[..., :3].std() > 5


def pressure_solves(ctx):
    """Sealed boxes beside one with air on top. Two levels have launches of their own."""
    tiling = Tiling.of(ctx.device)
    Tiling.of = lambda _: tiling._replace(
        group=min(tiling.group, 32), most_groups=2, coarsest_tiles=1, fused_tiles=min(tiling.fused_tiles, 2)
    )
    wet = np.zeros((8, 8, 24), bool)
    wet[1:4, 1:4, 1:11] = wet[1:4, 4:7, 12:15] = True
    couplings = np.array([wet & np.roll(wet, 1, axis) for axis in (2, 1, 0)], "f4")
    couplings[0, ..., (3, 6)] = 0  # thin walls
    diagonal = sum(each + np.roll(each, -1, 2 - axis) for axis, each in enumerate(couplings))
    diagonal[3, 4:7, 12:15] += 2
    solver = PressureSolver(ctx, Grid((0, 0, 0), 1, (24, 8, 8)))
    solver.couplings.write(couplings.ravel())
    solver.diagonal.write(diagonal.ravel())
    solver.restore({"needs": [1], "reports": [], "wall_solves": 2})
    solver.prepare(ctx.buffer(np.array([1, 1, 0], "u4")))
    rhs = ctx.buffer(np.random.default_rng(0).random(wet.size, "f4"))
    solver.solve(rhs, ctx.zeros(wet.size, "f4"), 0.05, extra=lambda *_: None)
    solver.solve(rhs, ctx.zeros(wet.size, "f4"), iterations=1)
    solver.check()
    assert 0 < solver.residual < 0.05


def planted(statement, ctx):
    program = ctx.program(
        f"kernel void faulty(global int *x) {{ local int y[8]; int i = get_local_id(0); {statement} }}"
    )
    program.faulty.over(8, group=8)(ctx.zeros(8, "i4"))


FAULTS = {
    "Invalid write": "x[i + 1] = i;",
    "data race at global": "x[0] = i;",
    "data race at local": "y[i] = i; x[i] = y[7 - i];",
    "divergence": "if (x[i] + i < 4) barrier(CLK_GLOBAL_MEM_FENCE);",
}
WORKLOADS = {
    each.__name__: each
    for each in (
        sums_and_sorts,
        conversions,
        color_maps,
        particle_steps,
        effects,
        splats,
        large_splats,
        strokes,
        blurs,
        meshes,
        linear_films,
        whitewater,
        liquid_walls,
        bodies,
        gas_step,
        mpm_step,
        crowds,
        crowds_among_walls,
        crowded_cell,
        pair_rules,
        rules,
        events,
        mesh_queries,
        mesh_collisions,
        deferred_collisions,
        ray_tracing,
        pressure_solves,
        grains,
        volumes,
        surface_meshes,
    )
}


@pytest.fixture
def findings(need, tmp_path):
    need(program="oclgrind")

    def run(name, kind):
        log = tmp_path / "findings"
        command = ["oclgrind", "--data-races", "--max-errors", "5", "--log", log]
        # Inlining leaves an LLVM intrinsic that Oclgrind 21.10 cannot run.
        command += [
            "--build-options",
            "-DNO_STALE_READS -fno-inline -Dalways_inline=",
            sys.executable,
            __file__,
            name,
            kind,
        ]
        done = subprocess.run(
            command, env=os.environ | {"CLARION_CACHE": str(tmp_path)}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return log.read_text() + done.stderr

    return run


@pytest.mark.long
@pytest.mark.parametrize("kind", ["gpu", "cpu"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_nothing_is_found(findings, name, kind):
    found = findings(name, kind)
    assert not found, found


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(findings, fault):
    assert fault in findings(fault, "gpu")


if __name__ == "__main__":
    name, kind = sys.argv[1:]
    with clarion.Context("oclgrind") as ctx:
        ctx.device.kind = kind  # Clarion picks its kernels and tilings by this
        Workspace.of(ctx).tuning = Tuning(1, 2)  # the sort in groups is slow to simulate, and has its own workload
        (WORKLOADS.get(name) or partial(planted, FAULTS[name]))(ctx)

"""The walls of a grid, against geometry worked out with NumPy."""

import runpy
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from clarion import particles
from clarion.fields.grid import Grid
from clarion.geometry import Mesh
from clarion.particles._codegen.module import EngineModule
from clarion.particles._solvers.solids.solids import SOLIDS, Solids

CELL = 0.05
TANK = (-0.55, -0.55, -0.55), (0.55, 0.55, 0.53)
GRID = Grid.covering(TANK, CELL)
NEAR_WALL, NEAR_THIN, NEAR_DRAIN, IN_SOLID, AT_DRAIN = 1, 2, 4, 8, 16
LOOK = """
kernel void look(SYSTEM_PARAMETERS, SOLID_PARAMETERS, float8 layout, global const float *points, global uint *seen) {
    const System system = SYSTEM;
    const Solids solids = SOLIDS;
    const Grid grid = grid_of(layout);
    seen[get_global_id(0)] = visible_corners(&system, &grid, &solids, vload3(get_global_id(0), points));
}
"""
LOOKING = EngineModule(None, text=LOOK)


class WallSolver(particles.Solver):
    def _attach(self, run):
        self.run, self.solids = run, Solids(self.context, GRID)

    def step(self, step):
        step._has_run, self.last = True, step
        self.solids.update(step, self.run)


class Walls(particles.Model):
    solver = WallSolver
    tank = TANK
    _senses_colliders = True

    def _step_modules(self):
        return *super()._step_modules(), SOLIDS, LOOKING


brute_force = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "geometry/brute_force.py")))
AWAY = 0, 0, -50
DT = 0.01
CENTRES = (np.indices(GRID.shape[::-1])[::-1].transpose(1, 2, 3, 0) + 0.5) * CELL + GRID.origin
IN_TANK = (np.abs(CENTRES) < 0.45).all(axis=3)  # two cells clear of its sides
TILTED = {"position": (0.013, -0.021, 0.017), "rotation": (20, 35, 10)}


class Stage:
    """One collider of each kind, all out of the way, so that every test shares one program."""

    def __init__(self, ctx):
        self.colliders = {
            "plane": particles.PlaneCollider(position=AWAY),
            "sphere": particles.SphereCollider(position=AWAY, radius=0.3),
            "box": particles.BoxCollider(position=AWAY, size=(0.5, 0.4, 0.3)),
            "mesh": particles.MeshCollider(Mesh.primitive("sphere", 32, size=0.6), position=AWAY),
        }
        self.system = particles.System(ctx, 1, model=Walls(), colliders=list(self.colliders.values()))
        self.solids = self.system._run.solver.solids

    def move(self, kind, **settings):
        for name, value in settings.items():
            setattr(self.colliders[kind], name, value)
        self.system.step(DT)
        return self.colliders[kind]

    def put(self, kind, **settings):
        self.colliders[kind].teleport()
        return self.move(kind, **{"position": (0, 0, 0)} | settings)

    def read(self, name):
        field = getattr(self.solids, name).read()
        return field.reshape(-1, *GRID.shape[::-1]).squeeze()

    def closed_volumes(self):
        return (1 - self.read("open"))[:, IN_TANK].sum(axis=1) * CELL**3

    def visible(self, points):
        step, ctx = self.system._run.solver.last, self.system.context
        seen = ctx.empty(len(points), "u4")
        arguments = *step.arguments, *self.solids.arguments, GRID.layout, ctx.buffer(points.astype("f4")), seen
        step.program.look.over(len(points), 1)(*arguments)
        return (seen.read()[:, None] >> np.arange(8) & 1).astype(bool)

    def flooded_from(self, point):
        """The cells that open faces join to the one at this point."""
        wet, links = np.zeros(GRID.shape[::-1], bool), self.read("open") > 0
        wet[tuple(((np.array(point) - GRID.origin) // CELL).astype(int)[::-1])] = True
        while True:
            count = wet.sum()
            for axis in range(3):
                wet |= np.roll(wet, 1, 2 - axis) & links[axis] | np.roll(wet & links[axis], -1, 2 - axis)
            if wet.sum() == count:
                return wet


@pytest.fixture
def stage(ctx):
    return Stage(ctx)


def own(collider, points):
    inverse = np.linalg.inv(collider.transform)
    return points @ inverse[:3, :3].T + inverse[:3, 3]


def world_corners(collider):
    return brute_force.corners_of(collider.mesh) @ collider.transform[:3, :3].T + collider.transform[:3, 3]


def joined(*meshes):
    starts = np.cumsum([0, *(len(each.vertices) for each in meshes)])
    triangles = [each.triangles + start for each, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([each.vertices for each in meshes]), np.concatenate(triangles))


def wound_at_random(mesh):
    flips = np.random.default_rng(1).random((len(mesh.triangles), 1)) < 0.5
    return Mesh(mesh.vertices, np.where(flips, mesh.triangles[:, ::-1], mesh.triangles))


def kernel_share(is_free, centres):
    """The trilinear kernel's integral over the free space round each centre."""
    along = (np.arange(12) - 5.5) / 6
    offsets = np.stack(np.meshgrid(along, along, along), axis=3).reshape(-1, 3)
    return is_free(centres[:, None] + offsets * CELL) @ (1 - np.abs(offsets)).prod(axis=1) / 6**3


def test_the_tank_is_closed_and_its_top_cuts_cells(stage):
    stage.system.step(DT)
    faces, owners = stage.read("open"), stage.read("walls") >> 24
    assert faces.sum(axis=(1, 2, 3)) == pytest.approx([21 * 22 * 21.6, 21 * 22 * 21.6, 22 * 22 * 21], rel=1e-5)
    assert (owners[faces < 1] == 254).all() and not stage.read("wall_velocity").any()
    capacity = stage.read("capacity")
    assert [capacity[1, 9, 9], capacity[1, 1, 1], capacity[9, 9, 9]] == pytest.approx([7 / 8, (7 / 8) ** 3, 1])
    assert stage.read("wall_flags")[:3, 9, 9].tolist() == [NEAR_WALL | IN_SOLID, NEAR_WALL, 0]


SHAPES = {
    "plane": lambda p: p[..., 2] < 0,
    "sphere": lambda p: np.linalg.norm(p, axis=-1) < 0.3,
    "box": lambda p: (np.abs(p) < (0.25, 0.2, 0.15)).all(axis=-1),
    "mesh": lambda p: np.linalg.norm(p, axis=-1) < 0.2985,
}


@pytest.mark.parametrize("scale", [1, (-1.2, 0.7, 1)])
@pytest.mark.parametrize(("kind", "inside"), [("plane", None), *product(("sphere", "box", "mesh"), (False, True))])
def test_weights_and_capacities_follow_the_shape(stage, kind, inside, scale):
    collider = stage.put(kind, **TILTED, scale=scale, **({"inside": True} if inside else {}))

    def is_free(points):
        return SHAPES[kind](own(collider, points)) == bool(inside)

    faces, flags = stage.read("open")[:, IN_TANK], stage.read("wall_flags")[IN_TANK]
    across = np.stack(np.meshgrid(0, *[(np.arange(8) - 3.5) / 8] * 2), axis=3).reshape(-1, 3) - (0.5, 0, 0)
    for axis in range(3):
        areas = is_free(CENTRES[IN_TANK][:, None] + np.roll(across, axis, 1) * CELL).mean(axis=1)
        errors = (faces[axis] - areas)[(areas % 1 > 0) | (faces[axis] != areas)]
        assert np.abs(errors).mean() < 0.045 and abs(errors.mean()) < 0.025
        assert np.abs(errors).max() < 0.55  # where the surface nearly lies in a face, the blur shows
    near = (flags == NEAR_WALL).nonzero()[0][::5]
    errors = stage.read("capacity")[IN_TANK][near] - kernel_share(is_free, CENTRES[IN_TANK][near])
    assert np.abs(errors).mean() < 0.015 and np.abs(errors).max() < 0.12
    assert (is_free(CENTRES[IN_TANK]) == (flags & IN_SOLID > 0)).sum() < 20
    assert not (flags & NEAR_THIN).any()


def test_a_flow_along_a_slope_has_no_divergence(stage):
    plane = stage.put("plane", **TILTED)
    faces = stage.read("open")
    flux = [
        along * (np.roll(faces[axis], -1, 2 - axis) - faces[axis]) for axis, along in enumerate(plane.transform[:3, 0])
    ]
    assert np.abs(sum(flux))[IN_TANK].max() < 0.01
    normals = stage.read("walls")[:, IN_TANK][faces[:, IN_TANK] % 1 > 0].view("i1").reshape(-1, 4)
    assert np.abs(normals[:, :3] / 127 - plane.transform[:3, 2]).max() < 0.01 and not normals[:, 3].any()


@pytest.mark.parametrize("kind", ["sphere", "box", "mesh"])
def test_weights_change_smoothly_as_a_solid_moves(stage, kind):
    faces = []
    for height in np.arange(41) * CELL / 40:
        stage.put(kind, position=(0.01, 0.02, height))
        faces.append(stage.read("open"))
    assert 0.02 < np.abs(np.diff(faces, axis=0)).max() < 0.15


def test_a_closed_mesh_needs_no_winding_and_may_overlap_itself(stage):
    ball = Mesh.primitive("sphere", 24, size=0.5)
    pair = joined(*(ball.with_vertices(ball.vertices + np.array([side, 0, 0])) for side in (-0.12, 0.12)))
    collider = stage.put("mesh", mesh=wound_at_random(pair), **TILTED)
    gaps = np.linalg.norm(np.abs(own(collider, CENTRES)) - (0.12, 0, 0), axis=3) - 0.25
    wet = stage.flooded_from((0.5, 0.5, 0.5))
    assert wet[IN_TANK & (gaps > 0)].all() and not wet[gaps < -CELL].any()


def hollow(name, wall):
    outer = Mesh.primitive(name, 24, size=0.6)
    return joined(outer, outer.with_vertices(outer.vertices * (1 - wall * CELL / 0.3)))


@pytest.mark.parametrize("rotation", [(0, 0, 0), (20, 35, 10), (45, 35.3, 0)])
@pytest.mark.parametrize(("name", "wall"), list(product(("sphere", "cube", "cylinder"), (0.05, 0.5, 1.1, 1.8))))
def test_thin_walls_of_closed_meshes_part_the_cells(stage, name, wall, rotation):
    stage.put("plane", position=(0, 0, -0.31))  # many cells are nearer to this floor than to the mesh
    stage.put("mesh", mesh=hollow(name, wall), position=(0.011, 0.025, 0), rotation=rotation)
    wet = stage.flooded_from((0, 0, 0))
    radii = np.linalg.norm(CENTRES, axis=3)
    assert wet[radii < 0.18].all() and not wet[radii > 0.6].any()


@pytest.mark.parametrize(("kind", "scale"), [("box", (9, 9, 0.03)), ("box", (9, 9, 0.2)), ("sphere", (20, 20, 0.02))])
def test_flat_shapes_part_the_cells(stage, kind, scale):
    collider = stage.put(kind, **TILTED, scale=scale)
    heights = (CENTRES - collider.position) @ collider.transform[:3, 2] / scale[2]
    assert (stage.flooded_from((0, 0, 0.4)) == (heights > 0))[IN_TANK & (np.abs(heights) > 0.02)].all()


def test_an_open_mesh_cuts_just_the_links_that_cross_it(stage):
    bowl = stage.put("mesh", mesh=wound_at_random(Mesh.primitive("bowl", 16, size=0.7)), **TILTED, scale=(1, -1.1, 0.8))
    corners, faces = world_corners(bowl), stage.read("open")[:, IN_TANK]
    probes = CENTRES[IN_TANK] + np.multiply((0.00061, 0.00083, 0.00047), CELL)
    for axis in range(3):
        crosses = brute_force.ray_times(corners, probes, -CELL * np.eye(3)[[axis]]).min(axis=1) < 1
        assert crosses.sum() > 50 and np.array_equal(faces[axis], ~crosses)


def test_a_sheet_through_cell_centres_cuts_one_layer_of_links(stage):
    stage.put("mesh", mesh=Mesh.primitive("quad", size=3), position=(0, 0, CELL / 2))
    assert (stage.read("open")[:, IN_TANK] == 0).sum(axis=1).tolist() == [0, 0, 18 * 18]


@pytest.mark.parametrize("wall", [0, 0.4])
def test_a_particle_sees_only_its_own_side(stage, wall):
    ball = Mesh.primitive("sphere", 32, size=0.6)
    mesh = (
        hollow("sphere", wall)
        if wall
        else Mesh(ball.vertices, ball.triangles[ball.vertices[ball.triangles, 2].max(1) < 0.29])
    )
    collider = stage.put("mesh", mesh=mesh, position=TILTED["position"])
    random = np.random.default_rng(2)
    corners = world_corners(collider)
    corners = corners[corners[:, :, 2].max(axis=1) < 0.1]
    on_surface = (random.dirichlet((1, 1, 1), len(corners))[:, :, None] * corners).sum(axis=1) - collider.position
    is_inner = (
        np.linalg.norm(corners[:, 0] - collider.position, axis=1) < 0.299 if wall else random.random(len(corners)) < 0.5
    )
    lifts = np.where(is_inner, -1, 1) * 10 ** random.uniform(-4, -1, len(corners))
    points = on_surface * (1 + lifts[:, None]) + collider.position
    first = np.floor((points - GRID.origin) / CELL - 0.5)
    centres = (first[:, None] + (np.arange(8)[:, None] >> np.arange(3) & 1) + 0.5) * CELL + GRID.origin
    radii = np.linalg.norm(centres - collider.position, axis=2)
    is_plain = (radii > 0.3) | (radii < 0.294 - wall * CELL)
    seen = stage.visible(points)
    own_side = (radii < 0.297) == is_inner[:, None]
    assert seen[is_plain & own_side].mean() > 0.97 and not seen[is_plain & ~own_side].any() and not seen.all()

    radii = np.linalg.norm(CENTRES - collider.position, axis=3)
    near = (radii < 0.294 - wall * CELL) & (radii > 0.22) & (CENTRES[..., 2] < 0.1)
    shares = kernel_share(lambda p: np.linalg.norm(p - collider.position, axis=-1) < 0.298 - wall * CELL, CENTRES[near])
    assert np.abs(stage.read("capacity")[near] - shares).max() < 0.06


def face_centres():
    return CENTRES - 0.5 * CELL * np.eye(3)[:, None, None, None]


@pytest.mark.parametrize("kind", ["sphere", "box", "mesh"])
def test_walls_move_with_their_collider_and_then_stop(stage, kind):
    stage.put(kind)
    stage.move(kind, position=(0.02, 0, -0.01), rotation=(0, 0, 2))
    velocities = np.add((2, 0, -1), np.cross((0, 0, np.radians(2) / DT), face_centres()))
    cut = (stage.read("open") % 1 > 0) & IN_TANK
    for axis in range(3):
        assert stage.read("wall_velocity")[axis][cut[axis]] == pytest.approx(
            velocities[axis, ..., axis][cut[axis]], abs=2e-3
        )
    stage.system.step(DT)
    assert not stage.read("wall_velocity").any()


def test_a_deforming_mesh_has_the_velocity_of_its_vertices(stage):
    mesh = stage.put("mesh").mesh
    before = stage.closed_volumes()
    stage.move("mesh", vertices=mesh.vertices * (1.1, 1, 1))
    assert stage.closed_volumes() == pytest.approx(before, rel=1e-4)
    cut = (stage.read("open")[0] % 1 > 0) & IN_TANK
    places = face_centres()[0][cut]
    speeds = 0.1 * 0.3 * places[:, 0] / np.linalg.norm(places, axis=1) / DT
    assert stage.read("wall_velocity")[0][cut] == pytest.approx(speeds, abs=0.1)
    assert not stage.read("wall_velocity")[1:].any()
    stage.system.step(DT)
    assert stage.closed_volumes() == pytest.approx(1.1 * before, rel=0.01)


@pytest.mark.parametrize("change", ["position", "rotation", "vertices"])
def test_clearance_holds_throughout_a_step(stage, change):
    cone = Mesh.primitive("cone", 8, size=0.3)
    collider = stage.put("mesh", mesh=cone, position=(-0.25, -0.25, -0.2), scale=(1.5, 0.7, 1), kill=True)
    places = [world_corners(collider)]
    targets = {"position": (-0.1, -0.2, -0.2), "rotation": (0, 15, 0), "vertices": cone.vertices * (1, 1, 2)}
    stage.move("mesh", **{change: targets[change]})
    places += [world_corners(collider), (places[0] + world_corners(collider)) / 2]
    gaps = brute_force.distances(np.concatenate(places), CENTRES[IN_TANK]).min(axis=1) / CELL - np.sqrt(0.75)
    clearance = stage.read("clearance")[IN_TANK]
    assert (clearance <= np.maximum(gaps, 0)).all() and clearance.max() >= 2


def test_a_drain_is_no_wall_and_marks_the_cells_where_it_meets_one(stage):
    stage.put("sphere", kill=True)
    gaps = np.linalg.norm(CENTRES[IN_TANK], axis=1) - 0.3 - CELL
    assert (stage.read("wall_flags")[IN_TANK] == NEAR_DRAIN * (gaps < 0))[np.abs(gaps) > 1e-3].all()
    assert not stage.closed_volumes().any()
    for depth, cells in (0, 10 * 8), (0.3 * CELL, 0):
        stage.put("box", kill=True, position=(0, 0, -0.7 - depth))
        assert (stage.read("wall_flags")[1:] & AT_DRAIN > 0).sum() == cells


def test_only_tiles_near_a_change_are_redone_and_history_leaves_no_trace(ctx, stage):
    settings = {
        "plane": {"position": (0, 0, -0.5), "rotation": (5, 0, 0)},
        "mesh": {"position": (0.2, 0.2, 0.2), "mesh": Mesh.primitive("bowl", 16, size=0.4)},
        "sphere": {"position": (-0.5, -0.5, -0.4), "radius": 0.08},
    }
    stage.put("box", inside=True, position=AWAY)
    stage.put("box", inside=False, position=AWAY)
    for kind, values in settings.items():
        stage.put(kind, position=(0.1, 0, 0))
        stage.move(kind, **values)
    stage.system.step(DT)
    stage.solids.dirty.fill(9)
    stage.system.step(DT)
    assert (stage.solids.dirty.read() == 9).all()
    fresh = Stage(ctx)
    for kind, values in settings.items():
        fresh.put(kind, **values)
    fresh.solids._layout = None  # redoes every tile
    for each in stage, fresh:
        each.move("sphere", position=(-0.5, -0.49, -0.4))
    assert 0 < stage.solids.dirty.read().sum() <= GRID.tiles // 3
    for ours, theirs in zip(stage.solids.arguments, fresh.solids.arguments, strict=True):
        assert ours.read().tobytes() == theirs.read().tobytes()

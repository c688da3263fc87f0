import numpy as np
import pytest

from clarion import geometry, particles, render
from clarion.errors import ArgumentError, DeviceError
from clarion.fields.meshing import mesher
from clarion.fields.meshing.cases import triangle_table

SPACING = 0.02
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]


class Matter(particles.Ballistic):
    """The least that a model needs to have a surface. Its lengths below are in spacings."""

    _tank = None
    particle_spacing = SPACING

    @property
    def tank(self):
        return self._tank


@pytest.fixture(scope="module")
def system(ctx):
    return particles.System(ctx, 20_000, model=Matter())


@pytest.fixture
def surface(system):
    def mesh(points, tank=None, velocity=None, color=None, **settings):
        system.reset()
        system.model._tank = None if tank is None else SPACING * np.array(tank, float)
        system.add(SPACING * np.array(points, float), velocity, color=color)
        made = system.surface(**settings)
        assert made is None or is_closed_manifold(made.triangles)
        return made

    return mesh


def block(*shape, jitter=0.0):
    sites = np.indices(shape).reshape(3, -1).T + 0.5
    return sites + np.random.default_rng(1).uniform(-jitter, jitter, sites.shape)


def ball(radius, jitter=0.0):
    sites = block(*[2 * radius + 2] * 3) - radius - 1
    sites = sites[np.linalg.norm(sites, axis=1) < radius]
    return sites + np.random.default_rng(1).uniform(-jitter, jitter, sites.shape)


def is_closed_manifold(triangles):
    """Each edge is run once in each direction, and the triangles round each vertex form one fan."""
    a, b, c = (np.roll(triangles, -k, axis=1).ravel().astype("i8") for k in range(3))
    edges = a << 32 | b
    order = np.argsort(edges)
    if not (np.diff(edges[order]).all() and np.array_equal(edges[order], np.sort(b << 32 | a))):
        return False
    following, fan = order[np.searchsorted(edges[order], a << 32 | c)], np.arange(len(edges))
    for _ in range(6):
        fan, following = np.minimum(fan, fan[following]), following[following]
    return len(np.unique(fan)) == triangles.max() + 1


def volume(mesh):
    a, b, c = (mesh.vertices.astype("f8") / SPACING)[mesh.triangles].transpose(1, 0, 2)
    return np.sum(a * np.cross(b, c)) / 6


def euler(mesh):
    """Two for each part, less two for each hole through one."""
    return len(mesh.vertices) - len(mesh.triangles) // 2


def tilt(mesh):
    """Of the upper side's normals, in degrees RMS."""
    upper = mesh.vertex_normals[mesh.vertex_normals[:, 2] > 0.5]
    return np.degrees(np.sqrt(np.mean(np.sum(upper[:, :2] ** 2, axis=1))))


def test_every_case_of_marching_cubes_joins_its_neighbours():
    inside = np.pad(np.random.default_rng(0).random((22, 22, 22)) < 0.5, 1)
    corners = [(k & 1, k >> 1 & 1, k >> 2) for k in range(8)]
    cases = sum(inside[x : x + 23, y : y + 23, z : z + 23] << k for k, (x, y, z) in enumerate(corners))
    assert len(np.unique(cases)) == 256
    edges = [
        3 * np.dot(np.add(cube, corners[edge & 7]), (576, 24, 1)) + (edge >> 3)
        for cube, case in np.ndenumerate(cases)
        for edge in triangle_table()[case, 1 : 1 + 3 * triangle_table()[case, 0]]
    ]
    assert is_closed_manifold(np.unique(edges, return_inverse=True)[1].reshape(-1, 3))


def test_a_pool_is_a_box_that_fills_its_tank_to_the_corners(surface):
    corner = np.array([-3.3, 7.1, 2])
    mesh = surface(block(21, 14, 8) + corner, tank=(corner, corner + (21, 14, 20)))  # noqa: RUF005
    at, normals = mesh.vertices / SPACING - corner, mesh.vertex_normals
    assert volume(mesh) == pytest.approx(21 * 14 * 8, rel=0.002) and euler(mesh) == 2
    assert tilt(mesh) < 0.2 and abs(at[normals[:, 2] > 0.5, 2] - 8).max() < 0.03
    for box_corner in np.indices((2, 2, 2)).reshape(3, -1).T * (21, 14, 8):
        assert np.linalg.norm(at - box_corner, axis=1).min() < 0.03
    on_walls = normals[:, 2] < 0.5
    outwards = (abs(at - (21, 14, 20)) < 0.002) * 1.0 - (abs(at) < 0.002)
    assert np.sum(normals * outwards, axis=1)[on_walls].min() > 0.999
    assert len(np.unique(mesh.vertices, axis=0)) == len(at)


def test_normals_do_not_bleed_across_a_sloping_waterline(surface):
    points = block(20, 12, 16, jitter=0.3)
    mesh = surface(points[points[:, 2] < 5 + points[:, :2] @ (0.3, 0.2)], ((0, 0, 0), (20, 12, 20)))
    a, b, c = (mesh.vertices.astype("f8") / SPACING)[mesh.triangles].transpose(1, 0, 2)
    facing = np.cross(b - a, c - a)
    areas = np.linalg.norm(facing, axis=1)
    agreement = np.einsum("tk,tck->tc", facing, mesh.vertex_normals[mesh.triangles]).min(axis=1)
    assert areas[agreement < 0.9 * areas].sum() < 0.001 * areas.sum()


def test_smoothing_flattens_irregular_particles_and_keeps_their_level(surface):
    points, tank = block(24, 24, 9, jitter=0.5), ((0, 0, 0), (24, 24, 20))
    meshes = [surface(points, tank, smoothing=smoothing) for smoothing in (0, 2, 4)]
    assert (np.array([tilt(mesh) for mesh in meshes]) < (10, 3, 1)).all() and tilt(meshes[0]) > 5
    assert all(volume(mesh) == pytest.approx(len(points), rel=0.005) and euler(mesh) == 2 for mesh in meshes)


@pytest.mark.parametrize("resolution", [0.5, 1.5, 3])
def test_a_ball_has_its_volume_and_its_normals_at_any_resolution(surface, resolution):
    points = ball(10, jitter=0.3)
    mesh = surface(points, resolution=resolution)
    radii = np.linalg.norm(mesh.vertices, axis=1, keepdims=True)
    assert volume(mesh) == pytest.approx(len(points), rel=0.03 if resolution < 1 else 0.01)
    assert np.sum(mesh.vertex_normals * mesh.vertices / radii, axis=1).min() > 0.99
    assert len(mesh.vertices) == pytest.approx(1.5 * 4 * np.pi * (10 * resolution) ** 2, rel=0.08)


@pytest.mark.parametrize("thickness", [-0.3, 0.5])
def test_thickness_moves_the_surface_by_that_many_spacings(surface, thickness):
    mesh = surface(block(9, 9, 9), ((0, 0, 0), (9, 9, 20)), thickness=thickness)
    assert volume(mesh) / 81 - 9 == pytest.approx(thickness, abs=0.05)


@pytest.mark.parametrize("jitter", [0, 0.4])
@pytest.mark.parametrize("shape", [(1, 1, 20), (2, 2, 20), (1, 20, 20), (2, 20, 20), (3, 20, 20), (2, 2, 2), (5, 5, 5)])
def test_threads_sheets_and_clusters_stay_whole(surface, shape, jitter):
    mesh = surface(block(*shape, jitter=jitter) @ TURN)
    assert euler(mesh) == 2 and volume(mesh) == pytest.approx(np.prod(shape), rel=0.18)


def test_lone_drops_are_kept_wherever_they_lie_and_nothing_grows_between_them(surface):
    drops = 4.5 * block(6, 6, 3, jitter=0.1)
    mesh = surface(drops)
    assert euler(mesh) == 2 * len(drops) and volume(mesh) == pytest.approx(len(drops), rel=0.1)
    pool = surface([*block(16, 16, 8), (8, 8, 10.7)], ((0, 0, 0), (16, 16, 20)))
    assert euler(pool) == 4


def test_chance_gaps_are_filled_and_a_large_bubble_is_kept(surface):
    points = block(30, 20, 20)
    gaps = np.linalg.norm(points[:, None] - [(5, 10, 10), (0, 0, 9), (19, 10, 10)], axis=2) < (1.5, 1.5, 5)
    mesh = surface(points[~gaps.any(axis=1)], ((0, 0, 0), (30, 20, 20)))
    free = abs(mesh.vertex_normals).max(axis=1) < 0.7
    assert (
        euler(mesh) == 4 and abs(np.linalg.norm(mesh.vertices[free] / SPACING - (19, 10, 10), axis=1) - 5).max() < 0.5
    )


def test_a_moving_body_keeps_its_shape_as_it_crosses_the_lattice(surface):
    points, measures = ball(7, jitter=0.4), []
    for shift in np.outer(np.linspace(0, 6, 9), (1, 0.37, -0.61)):
        mesh = surface(points + shift)
        centred = mesh.vertices / SPACING - shift
        measures.append([volume(mesh) / (4 * np.pi * 49), *(centred @ TURN).max(axis=0)])
    assert np.ptp(measures, axis=0)[0] < 0.002 and np.ptp(measures, axis=0).max() < 0.05


def test_a_far_drop_leaves_the_rest_where_it_was(surface):
    alone, joined = surface(ball(4)), surface([*ball(4), (-131.3, -57, -90)])
    assert np.allclose(joined.vertices[-len(alone.vertices) :], alone.vertices, rtol=0, atol=1e-3 * SPACING)


def test_vertices_take_the_velocities_and_colours_of_the_particles_near_them(surface):
    points = ball(8, jitter=0.3)
    colors = np.where(points[:, :1] < 0, (1, 0.2, 0, 1), (0, 0.2, 1, 0.6))
    for settings in {}, {"thickness": 0.5, "smoothing": 6}:
        mesh = surface(points, velocity=np.cross((0, 0, 1), points) + np.array([3, 0, 0]), color=colors, **settings)
        at = mesh.vertices / SPACING
        assert abs(mesh.velocities - np.cross((0, 0, 1), at) - (3, 0, 0)).max() < 2  # of 11, as they lie deeper
        assert np.allclose(mesh.colors[at[:, 0] < -2.5], (1, 0.2, 0, 1), atol=1e-6)
        assert np.allclose(mesh.colors[at[:, 0] > 2.5], (0, 0.2, 1, 0.6), atol=1e-6)


def test_it_repeats_bit_for_bit_whatever_was_meshed_before(surface):
    points = np.random.default_rng(2).normal(size=(3000, 3)) * 4
    first = surface(points, velocity=points, color=abs(np.sin(points)))
    surface(block(30, 30, 6), resolution=2)
    second = surface(points, velocity=points, color=abs(np.sin(points)))
    for name in "vertices", "triangles", "vertex_normals", "velocities", "colors":
        assert np.array_equal(getattr(first, name), getattr(second, name))
        assert not np.shares_memory(getattr(first, name), getattr(second, name))
    assert np.array_equal(surface(points[::-1]).vertices, first.vertices)


@pytest.mark.parametrize("settings", [{}, {"resolution": 0.25, "smoothing": 6}, {"resolution": 3, "thickness": 0.5}])
def test_hard_cases_still_close(surface, settings):
    rng = np.random.default_rng(3)
    heap = surface(np.full((20_000, 3), 5.2), **settings)
    narrow = surface(rng.uniform(-1, (16, 2, 9), (300, 3)), ((0, 0, 0), (15, 0.7, 20)), **settings)
    assert np.allclose(np.linalg.norm(heap.vertex_normals, axis=1), 1, atol=1e-5)
    assert (narrow.bounds[0] >= 0).all() and (narrow.bounds[1] <= np.float32(SPACING * np.array([15, 0.7, 20]))).all()


@pytest.mark.long
@pytest.mark.parametrize(("model", "tolerance"), [(particles.Liquid, 0.03), (particles.Fluid, 0.06)])
def test_a_breaking_dam_keeps_its_volume(ctx, model, tolerance):
    water = particles.BoxEmitter(size=(0.3, 0.3, 0.4), position=(0.15, 0.15, 0.2), fill=True)
    tank = model(spacing=SPACING, bounds=((0, 0, 0), (0.9, 0.3, 0.8)))
    dam = particles.System(ctx, 4500, model=tank, emitters=[water], forces=[particles.Gravity()])
    for _ in range(8):
        dam.advance(0.15)
        mesh = dam.surface()
        assert is_closed_manifold(mesh.triangles) and volume(mesh) == pytest.approx(dam.count, rel=tolerance)


def test_no_liquid_has_no_surface(surface, system):
    assert surface([(1, 2, 3)], resolution=0.25) is None
    system.remove(system.read().id)
    assert system.surface() is None
    system.reset()
    assert system.surface() is None


def test_a_vast_tank_costs_only_what_is_near_the_particles(ctx):
    model = Matter()
    model._tank = (-5000, -5000, 0), (5000, 5000, 5000)
    system = particles.System(ctx, 100, model=model)
    system.add([(0, 0, 1), (5, 5, 5)])
    assert euler(system.surface()) == 4
    assert sum(buffer.nbytes for buffer in system._surfacer._mesher._buffers.values()) < 3e6


def test_refusals(ctx, surface, system, monkeypatch):
    with pytest.raises(ArgumentError, match="Ballistic is no liquid"):
        particles.System(ctx, 1).surface()
    with pytest.raises(ArgumentError, match=r"Meshing\.resolution"):
        system.surface(resolution=40)
    with pytest.raises(ArgumentError, match="did you mean 'smoothing'"):
        system.surface(smooth=1)
    with pytest.raises(DeviceError, match=r"spread over 200 by 200 by 200 m; try a resolution of 0\.4"):
        surface([(0, 0, 0), (1e4, 1e4, 1e4)])
    with pytest.raises(DeviceError, match="larger spacing"):
        surface([(0, 0, 0), (1e30, 0, 0)])
    with pytest.raises(DeviceError, match="too far from the origin"):
        surface([(1e9, 0, 0)])
    monkeypatch.setattr(mesher, "_MOST_TILES", 100)
    with pytest.raises(DeviceError, match="try a resolution of") as refusal:
        surface(block(25, 25, 25))
    assert surface(block(25, 25, 25), resolution=float(str(refusal.value).split()[-1]))


@pytest.mark.long
def test_the_ray_tracer_shades_by_given_normals(ctx):
    def brightness(normal):
        mesh = geometry.Mesh([(-9, -9, 0), (9, -9, 0), (0, 9, 0)], [(0, 1, 2)], normals=[normal] * 3)
        tracer = render.RayTracer(ctx, (16, 16), light=render.Light(elevation=25), camera=camera)
        tracer.draw(render.MeshSolid(mesh, material="matte"), samples=4)
        return tracer.read()[..., :3].mean()

    camera = render.Camera(position=(0, -0.1, 2), target=(0, 0, 0))
    assert np.ptp([brightness((x, y, 2)) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))]) > 15


@pytest.mark.parametrize("resolution", [0.6, 1, 2.5])
@pytest.mark.parametrize("tank", [None, ((0, 3.3, 2), (9, 21, 24.5))])
def test_a_cpus_blocks_give_the_same_mesh_as_atomics(ctx, surface, monkeypatch, tank, resolution):
    points = np.random.default_rng(0).uniform(0, (9, 26, 28), (5000, 3))  # some are outside the tank
    meshes = []
    for in_blocks in False, True:
        monkeypatch.setattr(ctx.device, "prefers_long_loops", in_blocks)
        meshes.append(surface(points, tank, resolution=resolution))
    assert np.array_equal(meshes[0].vertices, meshes[1].vertices)

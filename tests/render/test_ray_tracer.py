import numpy as np
import pytest

from clarion import ArgumentError, gl
from clarion.geometry import Mesh, Texture
from clarion.render import Camera, Floor, Light, MeshSolid, RayTracer, Sphere
from clarion.render._sprites.headless import headless_context

SIZE = (83, 61)  # not whole tiles
BLACK, WHITE, GREY = (0, 0, 0), (1, 1, 1), (0.5 ** (1 / 2.2),) * 3
SKY_ONLY = {"sun": 0, "sky": GREY, "horizon": GREY}
SUN_ONLY = {"sun": 0.5, "sun_color": WHITE, "sky": BLACK, "horizon": BLACK}


@pytest.fixture
def trace(ctx):
    """Gives the green light in each pixel, the eye, and each pixel's direction."""

    def trace(solids, light, position=(0, -5, 2), target=(0, 0, 0), samples=1, fov=35):
        tracer = RayTracer(ctx, SIZE, Light(**light), Camera(position=position, target=target, fov=fov))
        tracer.draw(solids, samples=samples)
        y, x = np.indices(SIZE[::-1]) + 0.5
        rays = unit(np.stack([x, y, np.ones_like(x)], axis=2) @ np.linalg.inv(tracer.view.matrix[:, :3]).T)
        return (tracer.read()[..., 1] / 255) ** 2.2, np.array(position, float), rays

    return trace


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def dot(a, b):
    return (a * b).sum(axis=-1, keepdims=True)


def miss_distance(origins, rays, center):
    return np.linalg.norm(np.cross(center - origins, rays), axis=-1)


def on_floor(origins, rays, height):
    return origins + rays * ((height - origins[..., 2:]) / rays[..., 2:])


def on_unit_sphere(origins, rays, sign=-1):
    middle = -dot(origins, rays)
    return origins + rays * (middle + sign * np.sqrt(np.maximum(1 - dot(origins, origins) + middle**2, 0)))


def squares(points, tile):
    """Whether each point is on a plain square, and whether it is well clear of the edges."""
    cells = points[..., :2] / tile
    return np.floor(cells).sum(axis=-1) % 2 == 0, (np.abs(cells - np.rint(cells)) > 0.06).all(axis=-1)


def ball(kind, **keys):
    """Of radius 1."""
    if kind == "exact":
        return Sphere(radius=1, **keys)
    mesh = Mesh.primitive("sphere", 192, size=2)
    if kind == "badly wound":
        flipped = np.random.default_rng(1).random((len(mesh.triangles), 1)) < 0.5
        mesh = Mesh(mesh.vertices, np.where(flipped, mesh.triangles[:, ::-1], mesh.triangles))
    return MeshSolid(mesh, **keys)


balls = pytest.mark.parametrize("kind", ["exact", "mesh", "badly wound"])


@balls
def test_a_stretched_ball_has_its_silhouette_and_lamberts_shading(trace, kind):
    solid = ball(
        kind, material="matte", color=WHITE, position=(0.3, 0, 0.1), rotation=(20, 30, 40), scale=(1.4, -0.7, 1)
    )
    light, eye, rays = trace(solid, SUN_ONLY | {"azimuth": 0, "elevation": 30})
    inverse = np.linalg.inv(solid.transform[:3, :3])
    own_eye, own_rays = inverse @ (eye - solid.position), unit(rays @ inverse.T)
    gap = miss_distance(own_eye, own_rays, 0)
    expected = 0.5 * np.maximum(unit(on_unit_sphere(own_eye, own_rays) @ inverse) @ (0, -(0.75**0.5), 0.5), 0)
    assert np.abs(light - expected)[gap < 0.99].max() < 0.008
    assert not light[gap > 1.0001].any()
    solid.color = BLACK
    covered = trace(solid, SKY_ONLY)[0] < 0.25
    assert (covered == (gap < 1))[np.abs(gap - 1) > 1e-3].all()


@balls
def test_a_shadows_edge_is_where_the_suns_ray_touches_the_ball(trace, kind):
    solids = [ball(kind), Floor(position=(0, 0, -1.5), color=WHITE)]
    light, eye, rays = trace(solids, SUN_ONLY | {"azimuth": 90, "elevation": 45}, (0, -6, 6), (-1, 0, -1))
    gap = miss_distance(on_floor(eye, rays, -1.5), unit(np.array([1, 0, 1])), 0)
    seen = (miss_distance(eye, rays, 0) > 1.01) & (np.abs(gap - 1) > 1e-3)
    assert (gap[seen] < 1).sum() > 100
    assert np.abs(light - (gap > 1) * 0.5 * 0.5**0.5)[seen].max() < 0.004


@balls
def test_a_mirror_shows_the_floor_by_the_law_of_reflection(trace, kind):
    solids = [ball(kind, material="metal", color=WHITE), Floor(position=(0, 0, -1.5), tile=1, tile_color=BLACK)]
    light, eye, rays = trace(solids, SKY_ONLY, (0.3, -4, 0))
    normals = on_unit_sphere(eye, rays)
    onward = rays - 2 * dot(rays, normals) * normals
    plain, clear = squares(on_floor(normals, onward, -1.5), 1)
    seen = clear & (miss_distance(eye, rays, 0) < 0.97) & (onward[..., 2] < -0.3)
    assert min(plain[seen].sum(), (~plain[seen]).sum()) > 100
    assert ((light > 0.1) == plain)[seen].all()


@balls
@pytest.mark.parametrize("ior", [1.2, 1.7])
def test_glass_bends_rays_by_snells_law(trace, kind, ior):
    def bent(rays, normals, ratio):
        along = ratio * (rays - dot(rays, normals) * normals)
        return along + normals * np.sign(dot(rays, normals)) * np.sqrt(np.maximum(1 - dot(along, along), 0))

    solids = [
        ball(kind, material="glass", color=WHITE, ior=ior),
        Floor(position=(0, 0, -3), tile=0.4, tile_color=BLACK),
    ]
    light, eye, rays = trace(solids, SKY_ONLY, (0.2, -1, 4))
    entries = on_unit_sphere(eye, rays)
    inner = bent(rays, entries, 1 / ior)
    exits = on_unit_sphere(entries, inner, 1)
    plain, clear = squares(on_floor(exits, bent(inner, exits, ior), -3), 0.4)
    seen = clear & (miss_distance(eye, rays, 0) < 0.8)
    assert min(plain[seen].sum(), (~plain[seen]).sum()) > 100
    assert ((light > 0.15) == plain)[seen].all()


def test_sky_light_converges_on_the_share_of_the_sky_that_is_open(trace):
    solids = [Sphere(radius=1, position=(0, 0, 1.2), material="matte", color=BLACK), Floor(color=WHITE)]
    errors = []
    for samples in 17, 257:
        light, eye, rays = trace(solids, SKY_ONLY, (0, -6, 4), samples=samples, fov=25)
        distance = np.linalg.norm(on_floor(eye, rays, 0) - (0, 0, 1.2), axis=2)
        seen = miss_distance(eye, rays, np.array([0, 0, 1.2])) > 1.06
        errors.append((light - 0.5 * (1 - 1.2 / distance**3))[seen])
    assert abs(errors[1].mean()) < 0.002
    assert errors[1].std() < errors[0].std() / 4  # as plain random samples would give, or better


def test_a_penumbra_is_the_share_of_the_suns_disc_that_shows(trace):
    roof = MeshSolid(Mesh.primitive("quad", size=20), position=(10, 0, 3), material="matte", color=BLACK)
    sun = SUN_ONLY | {"elevation": 90, "sun_size": 10}
    light, eye, rays = trace([roof, Floor(color=WHITE)], sun, (0, 0, 2), samples=65)
    edge = np.clip(on_floor(eye, rays, 0)[..., 0] / (3 * np.tan(np.radians(5))), -1, 1)
    expected = 0.5 * (np.arccos(edge) - edge * np.sqrt(1 - edge**2)) / np.pi
    assert np.abs((light - expected).mean(axis=0)).max() < 0.008


def test_refined_edges_show_the_share_of_each_pixel_that_is_covered(trace):
    light, _, _ = trace(Sphere(radius=1, material="matte", color=BLACK), SKY_ONLY, (0, -5, 0), samples=65)
    radius = SIZE[1] / 2 / np.tan(np.radians(17.5)) / 24**0.5
    y, x = (np.indices((SIZE[1] * 16, SIZE[0] * 16)) + 0.5) / 16
    outside = np.hypot(x - SIZE[0] / 2, y - SIZE[1] / 2) > radius
    assert np.abs(2 * light - outside.reshape(SIZE[1], 16, SIZE[0], 16).mean(axis=(1, 3))).max() < 0.08


@pytest.mark.parametrize("material", ["matte", "plastic", "metal", "glass"])
def test_a_white_ball_vanishes_under_an_even_sky(trace, material):
    light, eye, rays = trace(Sphere(radius=1, material=material, color=WHITE, roughness=0.2), SKY_ONLY, samples=65)
    assert light[miss_distance(eye, rays, 0) < 1].mean() == pytest.approx(0.5, abs=0.006)


def test_vertex_colours_blend_and_each_of_several_meshes_keeps_its_own(trace):
    quad = Mesh.primitive("quad", size=2)
    shaded = Mesh(quad.vertices, quad.triangles, np.repeat((quad.vertices[:, :1] + 1) / 2, 3, axis=1))
    solids = [
        ball("mesh", position=(0, 0, -9), color=BLACK, material="matte"),
        MeshSolid(shaded, material="matte", color=WHITE),
    ]
    light, eye, rays = trace(solids, SUN_ONLY | {"elevation": 90}, (0, -1, 4))
    points = on_floor(eye, rays, 0)
    seen = (np.abs(points) < 0.99).all(axis=2)
    assert np.abs(light[seen] - 0.5 * ((points[seen][:, 0] + 1) / 2) ** 2.2).max() < 0.004


def test_a_texture_is_sampled_where_each_ray_lands(trace):
    corners, faces = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]), [(0, 1, 2), (0, 2, 3)]
    pixels = np.random.default_rng(2).integers(256, size=(3, 5, 3), dtype="u1")
    sharp, blended = Texture(pixels, filter="nearest"), Texture(pixels[::-1, :2], ("mirror", "repeat"))
    meshes = [
        Mesh(corners, faces, uv=corners[:, :2], textures=[sharp]),
        Mesh(corners, faces, [GREY] * 4),
        Mesh(corners, faces, uv=corners[:, :2] * 3 - 1, textures=[sharp, blended], texture_indices=[1, -1]),
    ]
    solids = [MeshSolid(mesh, position=(k - 1.5, 0, 0), material="matte", color=WHITE) for k, mesh in enumerate(meshes)]
    light, eye, rays = trace(solids, SUN_ONLY | {"elevation": 90}, (0, -0.5, 4), (0, 0.5, 0))
    for solid in solids:
        points = on_floor(eye, rays, 0)[..., :2] - solid.position[:2]
        seen = ((points > 0.01) & (points < 0.99)).all(axis=2)
        x, y = points[seen].T
        weights = np.where((x > y)[:, None], np.column_stack([1 - x, x - y, y]), np.column_stack([1 - y, x, y - x]))
        green = solid.mesh.colors_at((x <= y).astype(int), weights)[:, 1]
        assert seen.sum() > 300
        assert (np.abs(light[seen] - 0.5 * green**2.2) > 0.006).sum() <= 1  # a ray may land on a texel's edge


def test_textures_come_and_go_and_poses_share_them(ctx):
    plain = Mesh.primitive("quad", size=4)
    red = Mesh(plain.vertices, plain.triangles, uv=plain.vertices[:, :2], textures=[Texture(np.uint8([[(255, 0, 0)]]))])
    solid = MeshSolid(plain, material="matte")
    tracer, buffers = RayTracer(ctx, (8, 8), camera=Camera(position=(0, -1, 3), target=(0, 0, 0))), []
    for mesh in plain, red, red.with_vertices(red.vertices * 2), plain:
        solid.mesh = mesh
        tracer.draw(solid, samples=2)
        assert (tracer.read()[4, 4, :2] > 100).tolist() == [True, mesh is plain]
        buffers.append(tracer._scene.buffers[-1])
    assert buffers[1] is buffers[2] and buffers[3] is None


def test_any_change_starts_afresh_and_nothing_else_does(ctx):
    cube, floor = MeshSolid(Mesh.primitive("cube")), Floor(position=(0, 0, -0.6))
    solids = [cube, floor]
    tracer = RayTracer(ctx, (40, 30), camera=Camera(position=(2, -3, 2), target=(0, 0, 0)))
    changes = [
        (cube, "position", (0.1, 0, 0)),
        (cube, "material", "glass"),
        (cube, "mesh", Mesh.primitive("cone")),
        (floor, "tile", 0.3),
        (tracer.camera, "fov", 30),
        (tracer.light, "sun", 2),
    ]
    tracer.draw(solids, samples=3)
    for record, name, value in changes:
        setattr(record, name, value)
        tracer.draw(solids)
        setattr(record, name, value)
        tracer.draw(solids, advance=1, samples=2)
        fresh = RayTracer(ctx, (40, 30), tracer.light, tracer.camera)
        fresh.draw(solids, samples=3)
        assert tracer.samples == 3
        assert (tracer.read() == fresh.read()).all(), name
    tracer.resize((9, 9))
    tracer.draw([], samples=2)
    assert tracer.samples == 2
    assert tracer.read().shape == (9, 9, 4) and tracer.read().min() > 100


def test_degenerate_triangles_and_a_distant_place_leave_no_specks(trace):
    cube = Mesh.primitive("cube", size=4)
    broken = Mesh(cube.vertices, [*cube.triangles, (0, 0, 0), (0, 1, 1), *cube.triangles[:2]])
    solid = MeshSolid(broken, position=(900, 900, 900), material="matte", color=WHITE)
    light, _, _ = trace(solid, SUN_ONLY | {"elevation": 30}, (900, 899, 905), (900, 900, 902))
    assert np.abs(light - 0.25).max() < 0.003


def test_it_draws_into_a_shared_texture(ctx):
    with headless_context() as graphics:
        texture, tracer = graphics.texture(SIZE, 4), RayTracer(ctx, SIZE)
        shared = gl.share_texture(ctx, texture)
        with shared.acquire(access="write") as image:
            tracer.draw(Sphere(color="#ff0000"), into=image)
        assert texture.read() == tracer.read().tobytes()
        shared.release()
    assert tracer.read()[30, 41, 0] > 2 * int(tracer.read()[30, 41, 1])


def test_bad_arguments_are_named(ctx):
    tracer = RayTracer(ctx, (8, 8))
    for call, words in [
        (lambda: tracer.draw(Mesh.primitive("cube")), "expected a MeshSolid, a Sphere or a Floor, got Mesh"),
        (lambda: tracer.draw([Sphere()] * 257), "at most 256"),
        (lambda: tracer.draw([], samples=0), "samples"),
        (lambda: tracer.draw([], advance=-1), "advance"),
        (lambda: tracer.draw([], into=ctx.empty_image((9, 8), "rgba8")), "size is"),
        (lambda: RayTracer(ctx, light="noon"), "expected a Light"),
        (lambda: MeshSolid(Mesh([(0, 0, 0)], [])), "no triangles"),
        (lambda: Sphere(material="wood"), "Sphere.material"),
    ]:
        with pytest.raises(ArgumentError, match=words):
            call()

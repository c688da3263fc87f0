import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh


def rk4(field, p, dt, steps):
    p, t = p.astype("f8"), 0.0
    for _ in range(steps):
        a = field(p, t)
        b = field(p + dt / 2 * a, t + dt / 2)
        c = field(p + dt / 2 * b, t + dt / 2)
        p, t = p + dt / 6 * (a + 2 * b + 2 * c + field(p + dt * c, t + dt)), t + dt
    return p


def lorenz(p, t, rho=28):
    x, y, z = p.T
    return np.stack([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z], axis=1)


def cloud(count, reach=1.0, seed=0):
    return np.random.default_rng(seed).uniform(-reach, reach, (count, 3)).astype("f4")


def test_lorenz_agrees_with_float64(ctx, tiling):
    start = cloud(5003, 20)
    system = ps.System(ctx, 6000, model=ps.Lorenz())
    system.add(start)
    for _ in range(40):
        system.step(0.005)
    state = system.read()
    expected = rk4(lorenz, start, 0.005, 40)
    np.testing.assert_allclose(state.position, expected, atol=5e-4)
    np.testing.assert_allclose(state.velocity, lorenz(expected, 0), atol=2e-2)
    np.testing.assert_allclose(state.age, 0.2, atol=1e-6)


def test_a_few_added_particles_of_a_flow_die_or_are_lost_among_many_that_live(ctx):
    start, lifetimes = cloud(500, 20), np.full(500, np.inf)
    lifetimes[[40, 100]], start[200] = (0.012, 0.022), 1e30
    system = ps.System(ctx, 600, model=ps.Lorenz())
    ids = system.add(start, lifetime=lifetimes)
    system.remove(ids[[300]])
    with pytest.warns(clarion.ClarionWarning, match="1 so far"):
        for steps, gone in enumerate([[200, 300]] * 2 + [[40, 200, 300]] * 2 + [[40, 100, 200, 300]], 1):
            system.step(0.005)
            state = system.read()
            np.testing.assert_array_equal(state.id, np.delete(ids, gone))
            np.testing.assert_allclose(state.position, rk4(lorenz, np.delete(start, gone, 0), 0.005, steps), atol=1e-4)
            np.testing.assert_allclose(state.age, 0.005 * steps, rtol=1e-6)
            assert (system.count, system.lost) == (500 - len(gone), 1)


def test_changing_a_parameter_takes_effect_without_a_build(ctx, monkeypatch):
    system = ps.System(ctx, 10, model=ps.Lorenz(max_step=0.01))
    system.add(cloud(10, 10))
    system.read()
    monkeypatch.setattr(clarion.Context, "program", None)
    system.model.rho = 99
    system.advance(0.1)
    expected = rk4(lambda p, t: lorenz(p, t, 99), cloud(10, 10), 0.01, 10)
    np.testing.assert_allclose(system.read().position, expected, atol=1e-3)


def test_flow_with_time_and_named_parameters(ctx, tiling):
    flow = ps.Flow("(float3)(-p.y, p.x, cos(t)) * spin + drift", {"spin": 1, "drift": (0, 0, 1)})
    system = ps.System(ctx, 100, model=flow)
    system.add(cloud(100))
    flow.parameters["spin"] = 2
    system.advance(0.5)

    def field(p, t):
        return 2 * np.stack([-p[:, 1], p[:, 0], np.full(len(p), np.cos(t))], axis=1) + (0, 0, 1)

    np.testing.assert_allclose(system.read().position, rk4(field, cloud(100), 0.001, 500), atol=1e-5)


def test_a_fault_in_user_source_names_the_users_line(ctx, tmp_path):
    path = tmp_path / "my field.cl"
    path.write_text("float a = 1;\nreturn p * oops;\n")
    with pytest.raises(clarion.BuildError, match=r"my field\.cl.*2.*oops"):
        ps.System(ctx, 1, model=ps.Flow(path))


@pytest.mark.parametrize("source", ["(0, 0, -9.8)", "2 * (p.x, fmax(p.y, 0), 1)", "if (t) return (0, 0, 1);"])
def test_a_vector_without_its_type_is_refused(ctx, source):
    with pytest.raises(clarion.ArgumentError, match=r"write \(float3\)\("):
        ps.System(ctx, 1, forces=[ps.CustomForce(source)])


def test_user_source_takes_plain_decimals_and_gives_zero_without_a_return(ctx):
    source = "float w[] = {.5, 2., 1e1}; if (p.x > 0) return 0.5 * (float3) (w[0], w[1], clamp(w[2], 0.0, 4e+1f));"
    system = ps.System(ctx, 2, model=ps.Flow(source))
    system.add([(1, 0, 0), (-1, 0, 0)])
    system.advance(1)
    np.testing.assert_allclose(system.read().position, [(1.25, 1, 5), (-1, 0, 0)], atol=1e-4)


def test_gravity_is_exact(ctx, tiling):
    system = ps.System(ctx, 50, forces=[ps.Gravity()])
    system.add(cloud(50), cloud(50, 5, seed=1))
    system.advance(1.0)
    state = system.read()
    np.testing.assert_allclose(state.position, cloud(50) + cloud(50, 5, seed=1) + (0, 0, -9.81 / 2), atol=2e-5)
    np.testing.assert_allclose(state.velocity, cloud(50, 5, seed=1) + np.array([0, 0, -9.81]), atol=2e-5)


def test_forces_together_agree_with_their_formulas(ctx):
    forces = [
        ps.Drag(0.3, quadratic=0.1),
        ps.Wind((1, 2, 0), drag=0.5),
        ps.Attractor((0, 1, 0), strength=2, radius=0.7),
        ps.Vortex((0.5, 0, 0), axis=(0, 0, 2), strength=3, pull=1, radius=0.8),
        ps.CustomForce("float3 a = -k * p; return a + (float3)(t, age, v.x);", {"k": 1.5}),
    ]
    system = ps.System(ctx, 64, forces=forces, model=ps.Ballistic(max_step=0.0005))
    system.add(cloud(64), cloud(64, seed=1))
    system.advance(0.5)

    def field(state, t):
        p, v = state[:, :3], state[:, 3:]
        inward, radial = (0, 1, 0) - p, (p - (0.5, 0, 0)) * (1, 1, 0)
        a = -(0.3 + 0.1 * np.linalg.norm(v, axis=1, keepdims=True)) * v + 0.5 * ((1, 2, 0) - v)
        a += 2 * inward / ((inward**2).sum(1, keepdims=True) + 0.49) ** 1.5
        a += (3 * np.cross((0, 0, 1), radial) - radial) * 1.6 / ((radial**2).sum(1, keepdims=True) + 0.64)
        a += -1.5 * p + np.stack([np.full(64, t), np.full(64, t), v[:, 0]], axis=1)
        return np.hstack([v, a])

    expected = rk4(field, np.hstack([cloud(64), cloud(64, seed=1)]), 0.005, 100)
    state = system.read()
    np.testing.assert_allclose(np.hstack([state.position, state.velocity]), expected, atol=2e-3)


def test_strong_drag_settles_at_terminal_velocity(ctx):
    system = ps.System(ctx, 1, forces=[ps.Gravity(), ps.Drag(1e4)])
    system.add([0, 0, 0], [100, 0, 0])
    system.advance(0.1)
    np.testing.assert_allclose(system.read().velocity, [[0, 0, -9.81e-4]], atol=1e-6)


def test_curl_noise_has_its_strength_and_no_divergence(ctx):
    centres, h = cloud(3000, 8), 4e-3
    probes = np.concatenate([centres + sign * h * axis for axis in np.eye(3) for sign in (1, -1)])
    system = ps.System(ctx, len(probes), forces=[ps.CurlNoise(2.0, speed=0)])
    system.add(probes)
    system.step(1e-4)
    field = system.read().velocity.reshape(3, 2, -1, 3) / 1e-4
    slopes = np.stack([(field[k, 0, :, k] - field[k, 1, :, k]) / (2 * h) for k in range(3)])
    assert 1.5 < np.sqrt((field**2).sum(-1).mean()) < 2.7
    assert np.abs(slopes.sum(0)).mean() < 0.01 * np.abs(slopes).mean()


@pytest.mark.long
def test_every_kind_of_force_and_collider_fits_in_one_kernel(ctx):
    forces = [ps.Gravity(), ps.Drag(), ps.Wind(), ps.Attractor(), ps.Vortex(), ps.CurlNoise(), ps.CustomForce("-p")]
    far = {"position": (0, 0, -50)}
    cage = ps.MeshCollider(Mesh.primitive("cube"))
    colliders = [cage, ps.PlaneCollider(**far), ps.BoxCollider(**far), ps.SphereCollider(**far)]
    system = ps.System(ctx, 100, emitters=[ps.PointEmitter(burst=100, speed=5)], forces=forces, colliders=colliders)
    system.advance(0.5)
    position = system.read().position
    assert len(position) == 100 and 0.4 < abs(position).max() <= 0.5

"""Conservation laws, exact solutions and orders of convergence. No formula here is taken from a kernel."""

import numpy as np
import pytest

from clarion import particles as ps

from .models import MODELS, galaxies


def system_of(ctx, model, capacity, gravity=0.0):
    """Its emitter is idle, and is there so that it shares the programs of test_models.py."""
    forces = [ps.Gravity((0, 0, -gravity))] * model.takes_forces
    return ps.System(ctx, capacity, model=model, emitters=[ps.BallEmitter()], forces=forces)


def lattice(*counts):
    return np.indices(counts).reshape(3, -1).T + 0.5


def orders(errors):
    """The order of convergence between each error and the next, which has half the step."""
    return np.log2(np.divide(errors[:-1], errors[1:]))


def momenta(state):
    """The linear and the angular momentum, for each kilogram."""
    position, velocity = state.position.astype("f8"), state.velocity.astype("f8")
    both = np.hstack([velocity, np.cross(position, velocity)])
    return np.split(np.average(both, axis=0, weights=state.attributes.get("mass")), 2)


@pytest.mark.parametrize(("viscosity", "tension"), [(5, 0), (0, 0.072), (5, 0.072)])
def test_a_weightless_drop_keeps_its_momentum_and_angular_momentum(ctx, viscosity, tension):
    fluid = ps.Fluid(spacing=0.002, bounds=((-0.1,) * 3, (0.1,) * 3), viscosity=viscosity, surface_tension=tension)
    system, random = system_of(ctx, fluid, 270), np.random.default_rng(0)
    points = (lattice(9, 6, 5) - (4.5, 3, 2.5) + random.uniform(-0.2, 0.2, (270, 3))) * 0.002
    system.add(points, random.normal((0.02, 0, 0.01), 0.03, (270, 3)) + np.cross((0, 0, 5), points))
    before = system.read()
    system.advance(0.1)
    after = system.read()
    assert abs(after.velocity - before.velocity).mean() > 0.02 and abs(after.position).max() < 0.09
    for first, last in zip(momenta(before), momenta(after), strict=True):
        assert np.linalg.norm(last - first) < 1e-4 * np.linalg.norm(first)


def test_a_column_at_rest_nears_hydrostatics_as_the_spacing_shrinks(ctx):
    """Past 16 layers the errors level off, since the number of a particle's neighbours does not grow."""
    gravity, depth, sound_speed, pressure_errors, height_errors = 9.81, 0.6, 15, [], []
    for layers in 2, 4, 8, 16:
        spacing = depth / layers
        bounds = (0, 0, 0), (3 * spacing, 3 * spacing, 1)
        fluid = ps.Fluid(spacing=spacing, bounds=bounds, viscosity=100, surface_tension=0, sound_speed=sound_speed)
        system = system_of(ctx, fluid, 9 * layers, gravity)
        system.add(lattice(3, 3, layers) * spacing)
        system.advance(1)
        samples = []
        for _ in range(30):  # The mean over time leaves out the sound waves.
            system.advance(0.01)
            state = system.read()
            samples.append((state.pressure, state.position[:, 2]))
        pressure, height = np.mean(samples, axis=0)
        pressure_errors.append(np.sqrt(np.mean((pressure / (1000 * gravity * depth) - (1 - height / depth)) ** 2)))
        centre = depth / 2 - gravity * depth**2 / (3 * sound_speed**2)  # of an elastic column under its own weight
        height_errors.append(abs(height.mean() / centre - 1))
    assert orders(pressure_errors).min() > 0.5 and pressure_errors[-1] < 0.04
    assert orders(height_errors).min() > 0 and height_errors[-1] < 0.01


def test_forces_are_integrated_to_second_order(ctx):
    """A driven, damped oscillator, x'' = -x - x' + cos t, of which x = sin t is a solution."""
    errors = []
    for dt in 0.2, 0.1, 0.05:
        forces = [ps.CustomForce("(float3)(cos(t), 0, 0) - p"), ps.Drag(1)]
        system = ps.System(ctx, 1, model=ps.Ballistic(max_step=dt), forces=forces)
        system.add((0, 0, 0), (1, 0, 0))
        system.advance(4)
        state = system.read()
        errors.append(np.hypot(state.position[0, 0] - np.sin(4), state.velocity[0, 0] - np.cos(4)))
    assert orders(errors) == pytest.approx([2, 2], abs=0.15)


def test_flows_are_integrated_to_fourth_order(ctx):
    """This flow turns at 2 radians a second, and rises at 2t."""
    errors = []
    for dt in 0.25, 0.125, 0.0625:
        system = system_of(ctx, MODELS["flow"].model(), 1)
        system.model.max_step = dt
        system.add((1, 0, 0))
        system.advance(2)
        errors.append(np.linalg.norm(system.read().position[0] - (np.cos(4), np.sin(4), 4)))
    assert orders(errors) == pytest.approx([4, 4], abs=0.15)


def test_two_bodies_return_after_keplers_period_to_second_order(ctx):
    constant, mass, axis, eccentricity = 1.5, np.array([3, 1]), 2, 0.5
    period = 2 * np.pi * np.sqrt(axis**3 / (constant * mass.sum()))
    farthest = axis * (1 + eccentricity)
    speed = np.sqrt(constant * mass.sum() * (2 / farthest - 1 / axis))
    shares = np.array([[-0.25], [0.75]])
    errors = []
    for steps in 100, 200, 400:
        model = galaxies.NBody(gravitational_constant=constant, softening=1e-4, max_step=period / steps)
        system = system_of(ctx, model, 2)
        system.add(shares * (farthest, 0, 0), shares * (0, 0.6 * speed, 0.8 * speed), attributes={"mass": mass})
        system.advance(period / 2)
        assert np.linalg.norm(np.diff(system.read().position, axis=0)) == pytest.approx(2 * axis - farthest, rel=0.01)
        system.advance(period / 2)
        errors.append(np.linalg.norm(system.read().position - shares * (farthest, 0, 0)))
    assert orders(errors) == pytest.approx([2, 2], abs=0.15) and errors[-1] < 0.001 * farthest


def energy(state, softening):
    position, velocity, mass = (
        each.astype("f8") for each in (state.position, state.velocity, state.attributes["mass"])
    )
    i, j = np.triu_indices(len(mass), 1)
    potential = -mass[i] * mass[j] / np.hypot(np.linalg.norm(position[i] - position[j], axis=1), softening)
    return mass @ (velocity**2).sum(axis=1) / 2 + potential.sum()


def test_colliding_galaxies_grow_tails_and_keep_their_momenta_and_energy(ctx):
    system = system_of(ctx, galaxies.NBody(), 602)
    galaxies.add_galaxies(system)
    system.remove(system.read().id[5::7])  # Free slots must not pull.
    first = system.read()
    cores = first.attributes["mass"] == galaxies.CORE_MASS

    def share_in_tails(state):
        return (np.linalg.norm(state.position[:, None] - state.position[cores], axis=2).min(axis=1) > 1.5).mean()

    for _ in range(11):
        system.advance(1)
        state = system.read()
        np.testing.assert_allclose(momenta(state), momenta(first), atol=2e-5)
        assert energy(state, system.model.softening) == pytest.approx(energy(first, system.model.softening), rel=1e-4)
    assert cores.sum() == 2 and share_in_tails(first) == 0 and 0.1 < share_in_tails(state) < 0.5

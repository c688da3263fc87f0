"""The cases that the fluid is validated on. As a script, it draws them: python benchmarks/fluid_cases.py OUT.png

Fronts are Z, the distance from the back wall over the column's width a, against T = t sqrt(2 g / a).
"""

import sys
from typing import NamedTuple

import numpy as np

import clarion
from clarion import particles

G, WIDTH = 9.81, 0.05715
# Martin and Moyce 1952, Phil. Trans. R. Soc. A 244, 312-324, Table 2, as transcribed by the Ocellaris project.
EXPERIMENT = np.array([
    (0.41, 1.11), (0.84, 1.22), (1.19, 1.44), (1.43, 1.67), (1.63, 1.89), (1.83, 2.11), (1.98, 2.33),
    (2.20, 2.56), (2.32, 2.78), (2.51, 3.00), (2.65, 3.22), (2.83, 3.44), (2.98, 3.67), (3.11, 3.89),
])  # fmt: skip
# The SPH simulation in Violeau's "Fluid Mechanics and the SPH Method", as digitised by SmoothedParticles.jl.
VIOLEAU = np.array([
    (0.1162, 1.007), (0.3687, 1.080), (0.6111, 1.218), (0.8434, 1.385), (1.056, 1.573), (1.369, 1.885),
    (1.601, 2.139), (1.813, 2.386), (1.995, 2.611), (2.187, 2.850), (2.369, 3.097), (2.530, 3.322),
    (2.682, 3.525), (2.833, 3.750), (2.934, 3.902), (3.005, 3.989),
])  # fmt: skip


class DamBreak(NamedTuple):
    times: np.ndarray
    front: np.ndarray
    energy: np.ndarray  # kinetic and potential, as a share of the first

    def error(self, reference, delay=0.0):
        return np.interp(reference[:, 0] - delay, self.times, self.front) / reference[:, 1] - 1


def water(ctx, spacing, block, tank_size):
    fluid = particles.Fluid(spacing=spacing, bounds=((0, 0, 0), tank_size))
    column = particles.BoxEmitter(size=block, position=np.divide(block, 2), fill=True)
    count = round(np.prod(block) / spacing**3)
    return particles.System(ctx, count, model=fluid, emitters=[column], forces=[particles.Gravity()])


def dam_break(ctx, across):
    """A column `across` particles wide and twice as high."""
    spacing, times, front, energy = WIDTH / across, np.linspace(0, 3.15, 64), [], []
    system = water(ctx, spacing, (WIDTH, 6 * spacing, 2 * WIDTH), (6 * WIDTH, 6 * spacing, 3 * WIDTH))
    for time in times / np.sqrt(2 * G / WIDTH):
        system.advance(time - system.time)
        state = system.read()
        front.append((state.position[:, 0].max() + spacing / 2) / WIDTH)
        energy.append(np.mean(G * state.position[:, 2] + (state.velocity**2).sum(axis=1) / 2))
    return DamBreak(times, np.array(front), np.array(energy) / energy[0])


def tank(ctx, across, seconds):
    """Water 1 m square and 1.5 m deep: its state, and the hydrostatic pressure at each particle."""
    system = water(ctx, 1 / across, (1, 1, 1.5), (1, 1, 2))
    system.advance(seconds)
    state = system.read()
    return state, 1000 * G * (1.5 - state.position[:, 2])


def draw(path):
    from matplotlib import pyplot

    ctx = clarion.Context()
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
    left.plot(EXPERIMENT[:, 0] - 0.175, EXPERIMENT[:, 1], "ko", label="Martin and Moyce, 0.175 earlier")
    left.plot(*VIOLEAU.T, "k+", label="Violeau's SPH")
    for across in 12, 20, 40:
        run = dam_break(ctx, across)
        left.plot(run.times, run.front, label=f"Clarion, {across} particles across")
        errors = run.error(EXPERIMENT, 0.175), run.error(EXPERIMENT), run.error(VIOLEAU)
        print(across, *(f"{np.sqrt(np.mean(e**2)):.1%} RMS, {np.abs(e).max():.1%} at worst;" for e in errors))
    left.set(title="Dam break", xlabel="T", ylabel="front Z")
    state, hydrostatic = tank(ctx, across=16, seconds=10)
    right.plot(state.pressure / 1000, state.position[:, 2], ".", markersize=1, label="particles")
    right.plot(hydrostatic / 1000, state.position[:, 2], "k", linewidth=1, label="hydrostatic")
    right.set(title="A tank after 10 s", xlabel="pressure, kPa", ylabel="height, m")
    print(f"pressure {state.pressure.mean() / hydrostatic.mean() - 1:+.1%},")
    print(f"density {np.abs(state.density / 1000 - 1).mean():.2%},")
    print(f"fastest {np.linalg.norm(state.velocity, axis=1).max():.3f} m/s")
    left.legend(), right.legend()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    draw(sys.argv[1])

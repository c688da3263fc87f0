"""A liquid's speed and accuracy in the dam break of Kleefsman et al. (2005), J. Comput. Phys. 206, 363-393.

A column of water is let go in a tank 3.22 m long, and strikes a box on the floor.

    python benchmarks/kleefsman.py SPACING [MEASURED.csv]

compares one run with MARIN's measurements, which SPHERIC distributes as its test 2. Their file is not part of Clarion.
Its columns must be the time, the pressures P1 to P8, and the heights in the order of PROBES.
"""

import sys
import time

import numpy as np
from timing import device_bytes, row, short

import clarion
from clarion import particles, render

DT, SECONDS, SIZE = 1 / 60, 6.0, (1920, 1080)
TANK = (0, -0.5, 0), (3.22, 0.5, 1)
VOLUME = 1.228 * 1.0 * 0.55
PROBES = 0.496, 0.992, 1.488, 2.638  # the x of each height probe
SENSORS = 0.021, 0.061  # the z of P1 and P2, on the face of the box
ARRIVAL, IMPULSES = 0.393, (13_390, 10_960)  # measured: when P1 passes 500 Pa, and P1 and P2 in Pa s

# A height is the volume of liquid, without spray, in a column round its probe, over that column's area.
# A pressure is the mean of the particles in front of its sensor.
GAUGES = """
#define VISIT_PARAMETERS global int *sums, float4 probes, float2 sensors, float spacing
#define VISIT_ARGUMENTS sums, probes, sensors, spacing
void visit(Particle p, VISIT_PARAMETERS) {
    float x[] = {probes.x, probes.y, probes.z, probes.w}, z[] = {sensors.x, sensors.y};
    if (fabs(p.position.y) > 0.06f || p.density < 500) return;
    for (int k = 0; k < 4; k++) {
        float weight = 1 - fabs(p.position.x - x[k]) / 0.04f;
        if (weight > 0) atomic_add(sums + k, convert_int_rte(256 * weight));
    }
    for (int k = 0; k < 2; k++) {
        if (fabs(p.position.x - 0.8245f - spacing) > spacing || fabs(p.position.z - z[k]) > spacing) continue;
        atomic_inc(sums + 4 + k);
        atomic_add(sums + 6 + k, convert_int_rte(p.pressure));
    }
}"""


def dam(ctx, spacing, **settings):
    water = particles.BoxEmitter(position=(2.606, 0, 0.275), size=(1.228, 1, 0.55), fill=True)
    box = particles.BoxCollider(position=(0.744, 0, 0.0805), size=(0.161, 0.403, 0.161))
    model = particles.Liquid(spacing=spacing, bounds=TANK, **settings)
    capacity = round((1.228 / spacing + 0.25) * (1 / spacing + 0.25) * (0.55 / spacing + 0.25))
    return particles.System(ctx, capacity, model=model, emitters=[water], forces=[particles.Gravity()], colliders=[box])


def gauge_readings(system, seconds=SECONDS):
    """The time of each frame, and then its four heights and two pressures."""
    spacing, frames = system.model.spacing, round(seconds / DT)
    sums, readings = system.context.zeros(8, "i4"), []
    gauges = particles.Visitor(
        GAUGES, arguments={"sums": sums, "probes": PROBES, "sensors": SENSORS, "spacing": spacing}
    )
    for _ in range(frames):
        sums.fill(0)
        system.advance(DT, then=gauges)
        readings.append(sums.read_async())
    found = np.array([each.result() for each in readings], "f8")
    return (
        np.arange(1, frames + 1) * DT,
        found[:, :4] / 256 * spacing**3 / (0.04 * 0.12),
        found[:, 6:] / found[:, 4:6].clip(1),
    )


def errors(times, pressures):
    """The arrival's error in seconds, and each impulse's as a share of the measured one."""
    return times[np.argmax(pressures[:, 0] > 500)] - DT / 2 - ARRIVAL, pressures.sum(axis=0) * DT / IMPULSES - 1


def height_errors(times, heights, path):
    """Each probe's root mean square error, as a share of its measured peak."""
    table = np.genfromtxt(path, delimiter=",", skip_header=1)
    measured = np.column_stack([np.interp(times, table[:, 0], column) for column in table[:, -4:].T])
    return np.sqrt(((heights - measured) ** 2).mean(axis=0)) / measured.max(axis=0)


def description(system):
    fields = system._run.solver.fields
    cells = int((fields.fraction.read() > 0.5).sum())
    return f"{short(system.count)} particles in {short(cells)} liquid cells, residual {fields.solver.residual:.0e}"


def frame_row(ctx, count, within=None):
    """The mean frame of the whole six seconds. A run with a target is first made with gauges, which checks it."""
    system = dam(ctx, (VOLUME / count) ** (1 / 3) * 0.995)
    if within:
        times, _, pressures = gauge_readings(system)
        arrival, impulses = errors(times, pressures)
        assert abs(arrival) < 0.03 and abs(impulses).max() < 0.15, (arrival, impulses)
    camera = render.Camera(position=(1.6, -3.4, 1.7), target=(1.6, 0, 0.25))
    renderer = render.SurfaceRenderer(ctx, SIZE, camera=camera)
    renderer.draw(system, DT)
    system.reset()
    system.start()
    ctx.finish()
    start = time.perf_counter()
    for _ in range(round(SECONDS / DT)):
        renderer.draw(system, DT)
    ctx.finish()
    frame = (time.perf_counter() - start) / SECONDS * DT * 1e3
    assert system.count > 0.98 * count
    return row(f"Kleefsman's dam break, 1/60 s and its 1080p picture, {description(system)}", frame, within=within)


def offline_row(ctx, count):
    before = device_bytes(ctx)
    system = dam(ctx, (VOLUME / count) ** (1 / 3) * 0.998)
    system.advance(0.45)
    ctx.finish()
    start = time.perf_counter()
    system.advance(6 * DT)
    system.check()
    frame = (time.perf_counter() - start) / 6 * 1e3
    each = (device_bytes(ctx) - before) / system.count
    assert each < 200 and system.count > 0.98 * count
    return row(f"The same as it strikes the box, 1/60 s, {description(system)}, {each:.0f} bytes a particle", frame)


def measure(ctx):
    if ctx.device.kind == "gpu":
        yield frame_row(ctx, 4_000_000, within=16.7)
        yield from (frame_row(ctx, count) for count in (6_000_000, 8_000_000, 16_000_000))
        yield offline_row(ctx, 100_000_000)
    else:
        yield frame_row(ctx, 84_000)


if __name__ == "__main__":
    with clarion.Context() as context:
        times, heights, pressures = gauge_readings(dam(context, float(sys.argv[1])))
    arrival, impulses = errors(times, pressures)
    print(f"arrival at P1 {arrival:+.3f} s; impulses at P1 and P2", *(f"{each:+.1%}" for each in impulses))
    if len(sys.argv) > 2:
        print("heights", *(f"{each:.1%}" for each in height_errors(times, heights, sys.argv[2])))

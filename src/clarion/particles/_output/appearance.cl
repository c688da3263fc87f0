// Works out what a visitor sees of a batch: its colours, sizes and ids, and whatever its model derives.
#pragma once
#include "../_storage/batch.cl"

// Fills in what the model does not store. With `only_finite`, it must not give a number that is not finite.
HOOK void before_visit(const System *system, Batch *batch, bool only_finite);
// Gives one particle its model's attributes. `index` is where it is stored.
HOOK void describe(const System *system, uint index, Particle *particle);

// appearance_inputs.cl implements these two, for an appearance that follows more than life and speed.
// A progress is 0 at the first stop and 1 at the last.
HOOK void find_progress(const System *system, const Batch *batch, lane *color_progress, lane *size_progress);
HOOK void adjust_size(const System *system, const Batch *batch, lane *size);

// It stands for a size that has shrunk to nothing, since 0 would leave the size to the renderer.
#define LEAST_SIZE 1e-20f

typedef struct {
    Batch batch;
    ulane generation;
    Vec rgb;
    lane alpha, size;
} ShownBatch;

// Stops are summed as ramps, which needs no table look-up and so stays in lanes.
INLINE lane ramp(lane progress, uint stops, uint stop) { return saturated(progress * (stops - 1) - (stop - 1)); }

INLINE lane size_at(constant float *steps, uint stops, lane progress) {
    lane size = steps[0];
    for (uint stop = 1; stop < stops; stop++) size += steps[stop] * ramp(progress, stops, stop);
    return size;
}

INLINE lane color_channel(ulane rgba, int channel) {
    return to_lane(WIDE(as_int)(rgba >> (8 * channel) & 255)) * (1.0f / 255);
}

INLINE ShownBatch show_batch(const System *system, Batch batch, bool only_finite) {
    constant Appearance *look = &system->params->appearance;
    mask hidden = batch.alive & !finite_lanes(batch.position);
    if (only_finite && !system->age && ANY(hidden)) {
        batch.alive &= !hidden;
        losses_of(system)[HAS_HIDDEN] = 1;
    }
    before_visit(system, &batch, only_finite);
    lane life = 0.0f, speed = 0.0f;
    if (!look->color_by_speed || !look->size_by_speed) life = native_divide(batch.age, batch.lifetime);
    if (look->color_by_speed || look->size_by_speed)
        speed = (vec_length(batch.velocity) - look->slowest) * look->per_speed;
    lane color_progress = look->color_by_speed ? speed : life, size_progress = look->size_by_speed ? speed : life;
    find_progress(system, &batch, &color_progress, &size_progress);

    lane size = size_at(look->size_steps, look->sizes, size_progress);
    size = fmax(size, look->size > 0.0f ? LEAST_SIZE : 0.0f);
#ifdef HAS_OWN_SIZE
    lane own_size = LANES_AT(lane, system->own_size, batch.first);
    lane scaled = own_size * size_at(look->size_factor_steps, look->sizes, size_progress);
    size = own_size >= 0.0f ? fmax(scaled, LEAST_SIZE) : size;
#endif
    adjust_size(system, &batch, &size);

    Vec rgb = vec_of(look->color_steps);
    lane alpha = look->color_steps[3];
    for (uint stop = 1; stop < look->colors; stop++) {
        lane share = ramp(color_progress, look->colors, stop);
        rgb = vec_mad(rgb, vec_of(look->color_steps + 4 * stop), share);
        alpha += look->color_steps[4 * stop + 3] * share;
    }
    if (system->color) {
        ulane own = LANES_AT(ulane, system->color, batch.first);
        rgb = vec(rgb.x * color_channel(own, 0), rgb.y * color_channel(own, 1), rgb.z * color_channel(own, 2));
        alpha *= color_channel(own, 3);
    } else {
        constant StepUniforms *shared = &system->params->uniforms;
        rgb = vec(rgb.x * shared->red, rgb.y * shared->green, rgb.z * shared->blue);
        alpha *= shared->alpha;
    }

    ShownBatch shown = {batch, generations(system, batch.first), rgb, alpha, size};
    return shown;
}

INLINE Particle particle_in_lane(const System *system, ShownBatch *shown, int k) {
    Particle particle = {0};
    particle.slot = shown->batch.first + k;
    particle.id = upsample(UINT_OF(shown->generation, k), particle.slot + system->shift);
    particle.position = vec_get(&shown->batch.position, k);
    particle.velocity = vec_get(&shown->batch.velocity, k);
    particle.color = (float4)(vec_get(&shown->rgb, k), FLOAT_OF(shown->alpha, k));
    particle.size = FLOAT_OF(shown->size, k);
    particle.age = FLOAT_OF(shown->batch.age, k);
    describe(system, shown->batch.index + k, &particle);
    return particle;
}

// Works out a batch's appearance, and hands each live particle to the visitor.
// A visitor of the engine's that copes with numbers that are not finite defines VISITS_NOT_FINITE, to spare the tests.
#pragma once

// Stops are summed as ramps, which needs no table look-up and so stays in lanes.
INLINE lane ramp(lane progress, uint stops, uint stop) { return saturated(progress * (stops - 1) - (stop - 1)); }

INLINE lane color_channel(ulane rgba, int channel) {
    return to_lane(WIDE(as_int)(rgba >> (8 * channel) & 255)) * (1.0f / 255);
}

INLINE void visit_batch(Batch *batch, const Storage *storage, constant Parameters *params, VISIT_PARAMETERS) {
    constant Appearance *look = &params->appearance;
#if !CROWD && !defined(VISITS_NOT_FINITE)
    mask hidden = batch->alive & !finite_lanes(batch->position);
    if (!storage->age && ANY(hidden)) {
        batch->alive &= !hidden;
        storage->losses[HAS_HIDDEN] = 1;
    }
#endif
#if !HAS_INERTIA
    batch->velocity = field(&params->model, batch->position, params->uniforms.time);
#ifndef VISITS_NOT_FINITE
    // The next step removes a particle where the field is not finite. Until then, it is shown at rest.
    mask known = finite_lanes(batch->velocity);
    batch->velocity = vec(known ? batch->velocity.x : (lane)0.0f, known ? batch->velocity.y : (lane)0.0f,
                          known ? batch->velocity.z : (lane)0.0f);
#endif
#endif
    lane life = 0.0f, speed = 0.0f;
    if (!look->color_by_speed || !look->size_by_speed) life = native_divide(batch->age, batch->lifetime);
    if (look->color_by_speed || look->size_by_speed)
        speed = (vec_length(batch->velocity) - look->slowest) * look->per_speed;

    lane size = look->size_steps[0], progress = look->size_by_speed ? speed : life;
    for (uint stop = 1; stop < look->sizes; stop++) size += look->size_steps[stop] * ramp(progress, look->sizes, stop);

    Vec rgb = vec_of(look->color_steps);
    lane alpha = look->color_steps[3];
    progress = look->color_by_speed ? speed : life;
    for (uint stop = 1; stop < look->colors; stop++) {
        lane share = ramp(progress, look->colors, stop);
        rgb = vec_mad(rgb, vec_of(look->color_steps + 4 * stop), share);
        alpha += look->color_steps[4 * stop + 3] * share;
    }
    if (storage->color) {
        ulane own = LANES_AT(ulane, storage->color, batch->first);
        rgb = vec(rgb.x * color_channel(own, 0), rgb.y * color_channel(own, 1), rgb.z * color_channel(own, 2));
        alpha *= color_channel(own, 3);
    } else {
        constant StepUniforms *shared = &params->uniforms;
        rgb = vec(rgb.x * shared->red, rgb.y * shared->green, rgb.z * shared->blue);
        alpha *= shared->alpha;
    }

    ulane generation = generations(storage, &params->clock, batch->first);
#ifdef VISITS_LANES  // a visitor of the engine's may take a full batch at once
    if (!ANY(!batch->alive) && visit_lanes(batch->first, storage->shift, generation, batch->position, batch->velocity,
                                           rgb, alpha, batch->age, size, VISIT_ARGUMENTS))
        return;
#endif
    Batch shown = *batch;
    EACH_LANE(k_) {  // these names must not hide the visitor's arguments
        if (!UINT_OF(shown.alive, k_)) continue;
        Particle particle_;
        particle_.slot = batch->first + k_;
        particle_.id = upsample(UINT_OF(generation, k_), particle_.slot + storage->shift);
        particle_.position = vec_get(&shown.position, k_);
        particle_.velocity = vec_get(&shown.velocity, k_);
        particle_.color = (float4)(vec_get(&rgb, k_), FLOAT_OF(alpha, k_));
        particle_.size = FLOAT_OF(size, k_);
        particle_.age = FLOAT_OF(shown.age, k_);
#ifdef HAS_FLUID
        particle_.density = batch->density * params->model.density;
        particle_.pressure = fluid_pressure(params, batch->density, batch->excess) * params->model.density;
#else
        particle_.density = particle_.pressure = 0;
#endif
        visit(particle_, VISIT_ARGUMENTS);
    }
}

// Blends each particle's colour towards those of its spots. It works on whole batches, which a rule could not.
#pragma once
#include "goal.cl"

HOOK void add_goal_colors(const System *system, uint first, Vec position, GoalColorSum *sum);

// A colour is stored as in particle.cl: a byte for each channel, and a short for what that rounds off.
INLINE void blend_goal_colors(const System *system, uint first, Vec position, lane seconds) {
    GoalColorSum sum = {{(lane)0.0f}};
    add_goal_colors(system, first, position, &sum);
    mask blends = (sum.rate > 0.0f) & (seconds > 0.0f);
    if (!ANY(blends)) return;
    lane kept = native_exp(-lesser(native_divide(sum.rate, sum.strength) * seconds, 80.0f));
    lane per_rate = native_recip(sum.rate);
    ulane bytes = LANES_AT(ulane, system->color, first), new_bytes = 0;
    WIDE(ulong) residuals = LANES_AT(WIDE(ulong), system->color_residual, first), new_residuals = 0;
#pragma unroll
    for (int channel = 0; channel < 4; channel++) {
        mask residual = WIDE(as_int)(WIDE(convert_uint)(residuals >> 16 * channel) << 16) >> 16;
        lane level = byte_of(bytes, channel) + to_lane(residual) * 0x1p-15f;
        lane blended = mix(sum.levels[channel] * per_rate, level, kept);
        level = blends ? lesser(greater(blended, 0.0f), 255.0f) : level;
        ulane fixed = WIDE(as_uint)(WIDE(convert_int)(rint(level * 0x1p15f))), byte = (fixed + 0x4000) >> 15;
        new_bytes |= byte << 8 * channel;
        new_residuals |= WIDE(convert_ulong)((fixed - (byte << 15)) & 0xffff) << 16 * channel;
    }
    LANES_AT(ulane, system->color, first) = new_bytes;
    LANES_AT(WIDE(ulong), system->color_residual, first) = new_residuals;
}

INLINE void blend_batch_colors(const System *system, Batch *batch, Motion *motion, mask was_alive) {
    blend_goal_colors(system, batch->first, batch->position, motion->span);
}

INLINE void blend_entry_color(const System *system, uint entry, uint slot, float until, const Impact *impact,
                              bool *lives, float3 *position, float4 *velocity) {
    if (until >= 1)
        blend_goal_colors(system, slot, vec_broadcast(*position), fmin(system->age[slot], system->params->uniforms.dt));
}

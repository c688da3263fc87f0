// Feeds a gas from its emitters. Each is sampled as densely as if it gave several births to every cell that it covers.
// The cells take the greatest of what they are offered, so more samples make a source smoother, and no stronger.
#pragma once
#include "../../_emitters/births.cl"
#include "../../_emitters/options/patches.cl"
#include "../../volumes/deposits.cl"
#include "attributes.cl"

#define SAMPLE_DRAG 0.5f  // so two samples set a cell's velocity

INLINE int cell_at(const Grid *grid, float3 position) {
    return cell_index(grid, convert_int3(grid_coordinates(grid, position)));
}

// A program with colliders has solids.cl before this file, and one with event emitters has event_births.cl.
#ifdef COLLIDER_COUNT
#define SOURCE_PARAMETERS SYSTEM_PARAMETERS, SOLID_PARAMETERS, global uint *deposits
#define OPEN_SOURCE const System system = SYSTEM; const Solids solids = SOLIDS; const GasGrid gas = grid_of_gas(&system)
#define CORNERS_SEEN(position) corners_seen(&system, &gas.grid, &solids, position)
#define FREE_PATH(position) (clearance[cell_at(&gas.grid, position)] * gas.grid.cell)

INLINE uint corners_seen(const System *system, const Grid *grid, const Solids *solids, float3 position) {
    bool is_near_thin = solids->wall_flags[cell_at(grid, position)] & NEAR_THIN;
    return is_near_thin ? visible_corners(system, grid, solids, position) : 255;
}
#else
#define SOURCE_PARAMETERS SYSTEM_PARAMETERS, global uint *deposits
#define OPEN_SOURCE const System system = SYSTEM; const GasGrid gas = grid_of_gas(&system)
#define CORNERS_SEEN(position) 255
#define FREE_PATH(position) MAXFLOAT
#endif

INLINE RandomState source_random_state(const System *system, uint number, uint sample) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    return random_state(~uniforms->seed + number, sample, uniforms->time_key);
}

// `levels` has the smoke, the heat, the fuel and the swelling. `place` is where the birth lies among the patches.
INLINE Deposit deposit_of(const System *system, const Newborn *born, float4 levels, int blows, float3 place, uint key) {
    float patchiness = system->params->model.patchiness;
    float share = patchiness > 0 ? 1 - patchiness * patch_pattern(place, system->params->uniforms.seed + key) : 1;
    float3 shares = (float3)(share, levels.z > 0 ? 1 : share, share);  // fuel keeps the heat that lights it
    Deposit deposit = {levels.xyz * shares, (float3)0, born->velocity, blows ? SAMPLE_DRAG : 0, levels.w};
    return deposit;
}

// `span` has the fractions of the step between which the emitter is on. `patches` has their number in a metre, and how
// many have drifted past. `waited` is the seconds from its start to the step's, which a delay must not exceed.
kernel void feed_from_shape(SOURCE_PARAMETERS, uint number, uint samples, float4 levels, int blows, float2 patches,
                            float2 span, float waited) {
    if (get_global_id(0) >= samples) return;
    OPEN_SOURCE;
    RandomState rng = source_random_state(&system, number, get_global_id(0));
    float when = mix(span.x, span.y, sample_uniform(&rng));
    constant Emitter *emitter = emitters_of(&system) + number;
    Newborn born = emit(&system, &rng, emitter, -1, when);
    if (born.lifetime <= 0 || !reaches_gas(&gas, born.position)) return;
    if (born.delay > 0 && born.delay > waited + when * system.params->uniforms.dt) return;
    float3 place = (born.position - frame_at(emitter->frames, when).origin) * patches.x - (float3)(0, 0, patches.y);
    Deposit deposit = deposit_of(&system, &born, levels, blows, place, 3 * number);
    // The gas moves on for the rest of the step. Otherwise a thin emitter would leave gaps in a fast flow.
    if (span.y > span.x && levels.w == 0) {
        float3 flow = blows ? born.velocity : sample_gas(&gas, system.model_velocity, born.position).xyz;
        float3 way = flow * ((1 - when) * system.params->uniforms.dt);
        born.position += way * min(FREE_PATH(born.position) * native_rsqrt(dot(way, way) + 1e-30f), 1.0f);
        if (!reaches_gas(&gas, born.position)) return;
    }
    deposit_in_corners(&gas, deposits, born.position, CORNERS_SEEN(born.position), deposit);
}

#ifdef HAS_EVENT_BIRTHS
// The groups share the step's events, and a group's items share an event's samples.
kernel void feed_from_events(SOURCE_PARAMETERS, uint number, uint samples, float4 levels, int blows, float2 patches) {
    OPEN_SOURCE;
    uint births = 0;
    count_event_births(&system, &births);
    for (uint birth = get_group_id(0); birth < births; birth += get_num_groups(0)) {
        Cause cause = {0};
        uint own = birth;
        find_cause(&system, &own, &cause);
        if (cause.listener->emitter != number || own % cause.listener->births_each) continue;
        for (uint sample = get_local_id(0); sample < samples; sample += get_local_size(0)) {
            RandomState rng = source_random_state(&system, clarion_hash(birth), sample);
            Birthplace place = birthplace_of(&rng, &cause, system.params->uniforms.dt);
            Newborn born = newborn_at(&system, &rng, emitters_of(&system) + number, place, 0);
            if (born.lifetime <= 0 || !reaches_gas(&gas, born.position)) continue;
            Deposit deposit = deposit_of(&system, &born, levels, blows, born.position * patches.x, 3 * number);
            deposit_in_corners(&gas, deposits, born.position, CORNERS_SEEN(born.position), deposit);
        }
    }
}
#endif

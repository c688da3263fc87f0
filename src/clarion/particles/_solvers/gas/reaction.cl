// What happens to a gas within each cell: deposits, burning, cooling, buoyancy, vorticity confinement and viscosity.
#pragma once
#include <clarion/random.h>

#include "../../volumes/deposits.cl"
#include "cells.cl"

#define FAINTEST (float4)(1e-4f, 0.02f, 1e-4f, 1e-3f)  // less is dropped, so that tiles become empty again
#define RADIANT_HEAT 400.0f  // kelvins above the air, beyond which radiation cools faster than mixing
#define HEATING 16.0f        // burning 1 / HEATING of fuel takes the gas most of the way to its flame's temperature
#define TIP_HEAT 0.5f        // of a flame that is going out, as a share of the hottest
#define MOST_KINDLED 16      // cells that a flame's front may cross in a step
#define LEAST_KINDLING 0.2f  // a weaker flame lights nothing
#define MOST_DRAG 1024       // beyond this a cell's momentum may have overflowed, so its neighbours must push it

// Everything is for one step. fields.py packs it.
typedef struct {
    float3 fall;                    // the velocity that gravity gives
    float buoyancy, weight;
    float confinement;              // the setting, times the step over the cell
    float smoke_kept, heat_kept;
    float fuel_kept, fuel_spent;    // burning multiplies the fuel by one, and then takes the other away
    float ignition_heat, flame_heat;
    float soot, expansion;
    float per_dt;
    float burn;                     // the fuel that burns, but for any swelling
} Reaction;

INLINE Reaction reaction_of(float16 v) {
    Reaction reaction = {v.s012, v.s3, v.s4, v.s5, v.s6, v.s7, v.s8, v.s9, v.sa, v.sb, v.sc, v.sd, v.se, v.sf};
    return reaction;
}

// Empties the cell's words, and returns the rate at which the deposits swell it.
INLINE float take_deposits(global uint *words, float4 *fields, float4 *velocity) {
    float3 held = as_float3(vload3(0, words + HELD_WORDS)), levels = fields->xyz;
    levels = GREATER(levels, held) + convert_float3(vload3(0, words + ADDED_WORDS)) / ADDED_UNITS;
    fields->xyz = LESSER(levels, MOST_DEPOSIT);
    float drag = words[DRAG_WORD], swell = as_float(words[SWELL_WORD]);
    float3 momentum = convert_float3(as_int3(vload3(0, words + MOMENTUM_WORDS)));
    if (drag < MOST_DRAG * DRAG_UNITS) velocity->xyz += (momentum - velocity->xyz * drag) / GREATER(drag, DRAG_UNITS);
    for (int word = 0; word < DEPOSIT_WORDS; word++) words[word] = 0;
    return swell;
}

// Returns the rate at which the cell swells. Swelling thins the fuel, so a unit of it adds `expansion` volumes in all.
INLINE float burn(const Reaction *reaction, float *fuel) {
    float left = GREATER(*fuel * reaction->fuel_kept - reaction->fuel_spent, 0.0f), burnt = *fuel - left;
    *fuel = left;
    return reaction->expansion * burnt / (1 + reaction->expansion * left) * reaction->per_dt;
}

// This solves heat' = -cooling heat (1 + (heat / RADIANT_HEAT)²).
INLINE float cooled(const Reaction *reaction, float heat) {
    float kept = reaction->heat_kept, radiant = heat * (1 / RADIANT_HEAT);
    return heat * kept * native_rsqrt(1 + radiant * radiant * (1 - kept * kept));
}

// The field `flame` is the square root of the fuel that is still to burn there, up to 1. Expansion does not dilute it,
// so a fireball glows on after its blast. Returns the rate at which the cell swells.
INLINE float burn_and_cool(const Reaction *reaction, float4 *fields) {
    float smoke = fields->x * reaction->smoke_kept, heat = cooled(reaction, fields->y), fuel = fields->z;
    float glow = fields->w * fields->w, swell = 0, flame = 0;
    bool is_lit = fuel > 0 && fields->y >= reaction->ignition_heat && reaction->burn > 0;
    if (is_lit) glow = GREATER(glow, fuel), swell = burn(reaction, &fuel);
    if (glow > 0) {
        float burnt = LESSER(glow, reaction->burn);
        flame = native_sqrt(LESSER(glow - burnt, 1.0f));
        float goal = GREATER(reaction->flame_heat * (TIP_HEAT + (1 - TIP_HEAT) * flame), reaction->ignition_heat);
        float heated = goal + (LESSER(fields->y, goal) - goal) * native_exp(-HEATING * burnt);
        heat = GREATER(heat, heated);
        smoke += reaction->soot * burnt;
    }
    float4 after = (float4)(smoke, heat, fuel, flame);
    *fields = after < FAINTEST ? (float4)0 : after;
    return swell;
}

// Returns the share of its ignition heat that cold fuel gains from a flame nearby, whose front crosses `front` cells
// in a step. The front stops at walls.
static float kindling(const GasGrid *gas, const Walls *walls, global const float4 *fields, int3 cell, float front) {
    int index = cell_index(&gas->grid, cell), reach = LESSER(front, MOST_KINDLED - 1) + 1;
    if (HAS_WALLS) reach = clamp((int)walls->clearance[index], 1, reach);
    Neighbours next = neighbours_of(gas, walls, cell, index);
    float flame = 0;
    for (int steps = 1; steps <= reach; steps++) {
        int3 low = index + next.low * min(cell - gas->first, steps);
        int3 high = index + next.high * min(gas->last - cell, steps);
        flame = GREATER(flame, largest((float3)(fields[low.x].w, fields[low.y].w, fields[low.z].w)));
        flame = GREATER(flame, largest((float3)(fields[high.x].w, fields[high.y].w, fields[high.z].w)));
        if (flame > LEAST_KINDLING) return 1.1f * LESSER(front - (steps - 1), 1.0f);  // a little makes up for cooling
    }
    return 0;
}

// Writes the curl times the cell's side, and its length.
KERNEL void measure_curl(float16 layout, WALL_PARAMETERS, global const float4 *velocity, global float4 *curl) {
    const GasGrid gas = gas_grid_of(layout);
    const Walls walls = WALLS;
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(&gas.grid, cell);
        Neighbours next = neighbours_of(&gas, &walls, cell, index);
        global const float4 *own = velocity + index;
        float4 x = own[next.high.x] - own[next.low.x], y = own[next.high.y] - own[next.low.y];
        float4 z = own[next.high.z] - own[next.low.z];
        float3 spin = 0.5f * ((float3)(y.z, z.x, x.y) - (float3)(z.y, x.z, y.x));
        curl[index] = (float4)(spin, native_sqrt(squared(spin)));
    }
}

// Vorticity confinement (Fedkiw 2001). Its rate is the eddy's own, as that of the grid's damping is, so one setting
// suits every scale, and calm air stays calm.
INLINE float3 confinement(global const float4 *own, Neighbours next, float strength) {
    float3 inward = (float3)(own[next.high.x].w, own[next.high.y].w, own[next.high.z].w)
                    - (float3)(own[next.low.x].w, own[next.low.y].w, own[next.low.z].w);
    float4 spin = *own;
    float share = strength * spin.w;
    share *= native_rsqrt((squared(inward) + 0.01f * spin.w * spin.w + 1e-20f) * (1 + 16 * share * share));
    return (inward.yzx * spin.zxy - inward.zxy * spin.yzx) * share;
}

// A random kick for each block of cells, in three sizes. The blocks lie elsewhere in every step, so none shows. This
// stands in for the instabilities of light gas among heavy, which a single density leaves out.
INLINE float3 stirring(int3 cell, float per_block, uint key) {
    float3 sum = 0;
    float strength = 0x1p-31f;
#pragma unroll
    for (int octave = 0; octave < 3; octave++, per_block *= 2, strength *= 0.84f) {
        uint shifts = clarion_hash(key + octave);
        float3 shift = convert_float3((uint3)(shifts, shifts >> 10, shifts >> 20) & 1023) * 0x1p-10f;
        uint3 block = as_uint3(convert_int3(convert_float3(cell) * per_block + shift));
        int bits = clarion_hash(block.x * 0x9e3779b1u + block.y * 0x85ebca77u + block.z * 0xc2b2ae3du + shifts);
        sum += convert_float3((int3)(bits, bits << 11, bits << 22)) * strength;
    }
    return sum;
}

// `eddies` has the strength of the stirring, and the number of its widest blocks in a cell.
// `swelling` receives the divergence that each cell is to have, times its side.
KERNEL void react(float16 layout, WALL_PARAMETERS, global const float4 *moved_fields,
                  global const float4 *moved_velocity, global const float4 *curl, global uint *deposits,
                  global float4 *fields, global float4 *velocity, global float *swelling, global uint *active,
                  float16 settings, float2 eddies, uint key, float front) {
    const GasGrid gas = gas_grid_of(layout);
    const Grid *grid = &gas.grid;
    const Walls walls = WALLS;
    const Reaction reaction = reaction_of(settings);
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(grid, cell), tile = tile_of(grid, cell);
        float4 own = moved_fields[index], flow = moved_velocity[index];
        float swell = 0;
        if (reaction.confinement > 0)
            flow.xyz += confinement(curl + index, neighbours_of(&gas, &walls, cell, index), reaction.confinement);
        if (deposit_flags(grid, deposits)[tile])
            swell = take_deposits(deposits + DEPOSIT_WORDS * (size_t)index, &own, &flow);
        if (HAS_WALLS && (wall_flags[index] & NEAR_DRAIN || is_shut(&gas, &walls, cell, index))) own = 0;
        if (largest(own.xyz) > 0) {
            if (own.z > 0 && own.y < reaction.ignition_heat && front > 0)
                own.y += reaction.ignition_heat * kindling(&gas, &walls, moved_fields, cell, front);
            swell += burn_and_cool(&reaction, &own);
            // An ideal gas's lack of weight, over the mean of its mass and that of the air that it must push aside.
            float lightness = own.y / (gas.ambient_temperature + 0.5f * own.y);
            flow.xyz += reaction.fall * (reaction.weight * own.x - reaction.buoyancy * lightness);
            if (eddies.x * lightness > 0) flow.xyz += stirring(cell, eddies.y, key) * (eddies.x * lightness);
            if (largest(own.xyz) > 0) active[tile] = 1;
        } else {
            own = 0;
        }
        fields[index] = own, velocity[index] = flow, swelling[index] = swell * grid->cell;
    }
}

// An explicit step of viscosity, in which `share` is at most a sixth. The gas slips along walls.
KERNEL void diffuse(float16 layout, WALL_PARAMETERS, global const float4 *before, global float4 *after, float share) {
    const GasGrid gas = gas_grid_of(layout);
    const Walls walls = WALLS;
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(&gas.grid, cell);
        Neighbours next = neighbours_of(&gas, &walls, cell, index);
        global const float4 *own = before + index;
        float4 around = own[next.low.x] + own[next.high.x] + own[next.low.y] + own[next.high.y] + own[next.low.z]
                        + own[next.high.z];
        // Beyond a closed side lies the flow's mirror image.
        int3 mirrors = ((cell == gas.first) & ~gas.low_open) + ((cell == gas.last) & ~gas.high_open);
        around.xyz += 2 * convert_float3(mirrors) * own->xyz;
        after[index] = *own + (around - 6 * *own) * share;
    }
}

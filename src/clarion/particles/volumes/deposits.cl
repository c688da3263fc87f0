// Feeds a gas, from any kernel and in any order: all goes through integer sums and maxima. Its next step takes it in.
#pragma once
#include "../_solvers/solids/links.cl"
#include "sampling.cl"

// A cell's words. After the last cell's comes a flag for each tile that has received something.
enum { HELD_WORDS = 0, ADDED_WORDS = 3, MOMENTUM_WORDS = 6, DRAG_WORD = 9, SWELL_WORD = 10, DEPOSIT_WORDS = 11 };

#define ADDED_UNITS (float3)(0x1p20f, 0x1p12f, 0x1p20f)  // in a unit of smoke, a kelvin, and a unit of fuel
#define DRAG_UNITS 0x1p14f
#define MOST_DEPOSIT (float3)(1e3f, 1e4f, 1e3f)

// Smoke, heat and fuel, twice over. What is zero costs nothing.
typedef struct {
    float3 held;   // a cell is raised to at least these levels
    float3 added;  // and then gains these
    // It draws the cell's velocity to `velocity`, by this share. Shares add up, as far as 1.
    float3 velocity;
    float drag;
    float swell;   // the least rate at which the cell's gas expands, in 1/s
} Deposit;

static inline global uint *deposit_flags(const Grid *grid, global uint *deposits) {
    return deposits + DEPOSIT_WORDS * grid->cells;
}

static inline void raise_word(global uint *word, uint value) {
#ifndef NO_STALE_READS
    if (value > *word)  // it only grows, so a stale read costs an atomic and no more
#endif
        atomic_max(word, value);
}

// Floats that are not negative have the order of their bits.
static inline void hold_word(global uint *word, float level) {
    if (level > 0) raise_word(word, as_uint(level));
}

// Whether a sum overflows does not depend on its order. One that does holds its cell at the most instead.
static inline void add_word(global uint *words, int channel, float amount, float most) {
    uint units = amount + 0.5f;
    if (units && atomic_add(words + ADDED_WORDS + channel, units) > ~units) hold_word(words + channel, most);
}

// The cell may lie outside the gas, or in a solid.
static inline void deposit_in_cell(const GasGrid *gas, global uint *deposits, int3 cell, Deposit deposit) {
    if (!is_gas_cell(gas, cell)) return;
    global uint *words = deposits + DEPOSIT_WORDS * (size_t)cell_index(&gas->grid, cell);
    raise_word(deposit_flags(&gas->grid, deposits) + tile_of(&gas->grid, cell), 1);
    float3 held = deposit.held, added = deposit.added, most = MOST_DEPOSIT;
    hold_word(words, held.x), hold_word(words + 1, held.y), hold_word(words + 2, held.z);
    hold_word(words + SWELL_WORD, deposit.swell);
    added = (added > 0.0f ? (added < most ? added : most) : (float3)0) * ADDED_UNITS;
    add_word(words, 0, added.x, most.x), add_word(words, 1, added.y, most.y), add_word(words, 2, added.z, most.z);
    uint drag = deposit.drag > 0 ? min(deposit.drag, 1.0f) * DRAG_UNITS + 0.5f : 0;
    if (!drag) return;
    uint3 momentum = as_uint3(convert_int3_sat_rte(deposit.velocity * (float)drag));
    atomic_add(words + MOMENTUM_WORDS, momentum.x);
    atomic_add(words + MOMENTUM_WORDS + 1, momentum.y);
    atomic_add(words + MOMENTUM_WORDS + 2, momentum.z);
    atomic_add(words + DRAG_WORD, drag);
}

// Deposits in the cells that `corners` has a bit for, among the eight round a position. `added` and `drag` are shared
// by trilinear weights. `held` is given whole to the position's own cell, and fades within half a cell of its sides.
static inline void deposit_in_corners(const GasGrid *gas, global uint *deposits, float3 position, uint corners,
                                      Deposit deposit) {
    float3 at = centre_coordinates(gas, position) + 1;
    int3 first = convert_int3(at);
    float3 beyond = at - convert_float3(first);
    for (int corner = 0; corner < 8; corner++) {
        if (!(corners >> corner & 1)) continue;
        float3 near = corner_step(corner) != 0 ? beyond : 1 - beyond, cover = near < 0.5f ? 2 * near : (float3)1;
        float weight = near.x * near.y * near.z, covered = cover.x * cover.y * cover.z;
        Deposit share = {deposit.held * covered, deposit.added * weight, deposit.velocity, deposit.drag * weight,
                         deposit.swell * covered};
        deposit_in_cell(gas, deposits, first - 1 + corner_step(corner), share);
    }
}

// Whether a deposit at a position would reach any cell of the gas.
static inline bool reaches_gas(const GasGrid *gas, float3 position) {
    float3 at = centre_coordinates(gas, position);
    int3 is_near = (at > convert_float3(gas->first - 1)) & (at < convert_float3(gas->last + 1));
    return is_near.x & is_near.y & is_near.z;
}

// Reads a gas's fields; see grid.py. It needs no macro from the host.
#pragma once
#include "../../fields/grid.cl"

#define GAS_MARGIN 2

typedef struct {
    Grid grid;
    int3 first, last;           // the cells in the corners of the bounds
    int3 low_open, high_open;   // -1 for each side that is open
    float3 wind;                // of the air outside
    float ambient_temperature;  // in kelvins
} GasGrid;

static inline GasGrid gas_grid_of(float16 layout) {
    int3 closed = (int)layout.sb;
    GasGrid gas = {grid_of(layout.lo), (int3)GAS_MARGIN, convert_int3(layout.s89a) + (GAS_MARGIN - 1),
                   (closed & (int3)(1, 4, 16)) == 0, (closed & (int3)(2, 8, 32)) == 0, layout.scde, layout.sf};
    return gas;
}

static inline bool is_gas_cell(const GasGrid *gas, int3 cell) {
    int3 is_outside = (cell < gas->first) | (cell > gas->last);
    return !(is_outside.x | is_outside.y | is_outside.z);
}

static inline bool is_in_gas(const GasGrid *gas, float3 position) {
    float3 at = grid_coordinates(&gas->grid, position);
    int3 is_inside = (at >= convert_float3(gas->first)) & (at <= convert_float3(gas->last + 1));
    return is_inside.x & is_inside.y & is_inside.z;
}

// Cells' centres have whole numbers in these coordinates.
static inline float3 centre_coordinates(const GasGrid *gas, float3 position) {
    return grid_coordinates(&gas->grid, position) - 0.5f;
}

// The nearest point among the centres of the gas's cells, even to one that is not a number.
static inline float3 among_centres(const GasGrid *gas, float3 at) {
    float3 low = convert_float3(gas->first), high = convert_float3(gas->last);
    at = at > low ? at : low;
    return at < high ? at : high;
}

// Returns the whole parts, and sets the fractions. PoCL converts four lanes in one instruction, but not three.
static inline int3 split_coordinates(float3 at, float3 *fractions) {
    int4 whole = convert_int4(at.xyzz);
    *fractions = at - convert_float4(whole).xyz;
    return whole.xyz;
}

// `at` must come from `among_centres`.
static inline float4 trilinear(const Grid *grid, global const float4 *field, float3 at) {
    float3 part;
    int3 cell = split_coordinates(at, &part);
    global const float4 *a = field + cell_index(grid, cell), *b = a + grid->stride.y;
    global const float4 *c = a + grid->stride.z, *d = b + grid->stride.z;
    float8 low = (float8)(a[0], a[1]), high = (float8)(c[0], c[1]);
    low += ((float8)(b[0], b[1]) - low) * part.y;
    high += ((float8)(d[0], d[1]) - high) * part.y;
    low += (high - low) * part.z;
    return low.lo + (low.hi - low.lo) * part.x;
}

// Samples `fields` or `velocity` at a position in the world. Beyond the bounds it gives the nearest value within them.
static inline float4 sample_gas(const GasGrid *gas, global const float4 *field, float3 position) {
    return trilinear(&gas->grid, field, among_centres(gas, centre_coordinates(gas, position)));
}

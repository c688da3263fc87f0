// A visitor that feeds a gas in a capsule round each particle's path. PARTICLE_STRENGTH multiplies the levels.
#include "../../../volumes/deposits.cl"

// `trail_levels` is smoke, heat, fuel and drag. `trail` is the step's start and end in seconds from the particles'
// time, the radius, and the rate of fading.
#define VISIT_PARAMETERS \
    float16 gas_layout, global uint *deposits, global const uchar *wall_links, float4 trail_levels, float4 trail
#define VISIT_ARGUMENTS gas_layout, deposits, wall_links, trail_levels, trail

#define THINNEST_TRAIL 0.75f  // in cells of radius; a thinner one would break into beads

static inline int3 nearest_gas_cell(const GasGrid *gas, float3 at) {
    return convert_int3(among_centres(gas, at) + 0.5f);
}

// Whether a thin wall cuts the staircase of cells from one to another.
static inline bool is_walled_off(const Grid *grid, global const uchar *wall_links, int3 cell, int3 target) {
    while (wall_links) {
        uint3 left = abs(target - cell);
        if (!(left.x | left.y | left.z)) break;
        int axis = left.x >= max(left.y, left.z) ? 0 : left.y >= left.z ? 1 : 2;
        int3 next = cell + axis_step(axis) * (target > cell ? (int3)1 : (int3)-1);
        if (link_along(wall_links[cell_index(grid, max(cell, next))], axis) == CUT_LINK) return true;
        cell = next;
    }
    return false;
}

// Narrows a span of time to the part in which a moving point is within `reach` cells of the gas.
static inline float2 span_near_gas(const GasGrid *gas, float3 at, float3 velocity, float reach, float2 span) {
    float3 per_velocity = 1 / copysign(fmax(fabs(velocity), 1e-12f), velocity);
    float3 low = (convert_float3(gas->first) - reach - at) * per_velocity;
    float3 high = (convert_float3(gas->last) + reach - at) * per_velocity;
    float3 enters = fmin(low, high), leaves = fmax(low, high);
    return (float2)(fmax(fmax(span.x, enters.x), fmax(enters.y, enters.z)),
                    fmin(fmin(span.y, leaves.x), fmin(leaves.y, leaves.z)));
}

void visit(Particle p, VISIT_PARAMETERS) {
    GasGrid gas = gas_grid_of(gas_layout);
    float strength = PARTICLE_STRENGTH;
    float3 at = centre_coordinates(&gas, p.position), velocity = p.velocity * gas.grid.per_cell;
    float reach = fmax(trail.z * gas.grid.per_cell, THINNEST_TRAIL) + 0.5f;  // the edge is a cell wide
    if (trail.z > 0) trail_levels.x *= fmin(trail.z * gas.grid.per_cell / THINNEST_TRAIL, 1.0f);  // as opaque, if wider
    float2 span = span_near_gas(&gas, at, velocity, reach, (float2)(fmax(trail.x, -p.age), trail.y));
    if (!(span.x <= span.y && strength > 0 && (p.age + span.x) * trail.w < 1)) return;

    // A long path is cut into pieces, whose boxes hold few cells that the capsule misses.
    float3 start = at + velocity * span.x, path = velocity * (span.y - span.x);
    float per_square = 1 / fmax(dot(path, path), 1e-12f);
    int pieces = clamp(length(path) / (2 * reach) + 1, 1.0f, 4096.0f);
    int3 nearest = nearest_gas_cell(&gas, at);
    for (int piece = 0; piece < pieces; piece++) {
        float3 from = start + path * ((float)piece / pieces), to = from + path / (float)pieces;
        int3 low = convert_int3_rtp(among_centres(&gas, fmin(from, to) - reach));
        int3 high = convert_int3(among_centres(&gas, fmax(from, to) + reach)), cell;
        for (cell.z = low.z; cell.z <= high.z; cell.z++)
            for (cell.y = low.y; cell.y <= high.y; cell.y++)
                for (cell.x = low.x; cell.x <= high.x; cell.x++) {
                    float3 offset = convert_float3(cell) - start;
                    float along = clamp(dot(offset, path) * per_square, 0.0f, 1.0f);
                    offset -= path * along;
                    bool is_own = min((int)(along * pieces), pieces - 1) == piece;
                    if (!is_own || dot(offset, offset) >= reach * reach) continue;
                    if (is_walled_off(&gas.grid, wall_links, nearest, cell)) continue;
                    float fading = 1 - (p.age + mix(span.x, span.y, along)) * trail.w;
                    float4 levels = trail_levels * (fmin(reach - length(offset), 1.0f) * fading * strength);
                    Deposit deposit = {fmin(levels.xyz, MOST_DEPOSIT), (float3)0, p.velocity, levels.w};
                    deposit_in_cell(&gas, deposits, cell, deposit);
                }
    }
}

// Couples rigid bodies to the pressure solve (Batty, Bertails and Bridson 2007).
//
// J maps a body's motion to the outflow that it causes from each cell, and its transpose maps pressures to the impulse
// on the body. With W the inverse of its inertia, the pressure's matrix gains J W J^T. A cell's row of J follows from
// one vector: the area of the body's surface in that cell, pointing into the body.
#include "drag.cl"
#include "walls.cl"

// Writes each cell's area vector, and in w whether it lies on the rim of a seal.
//
// Where a body lies on another solid, no cell between them holds liquid. The pressure above would then hold it down
// like a suction cup, though real liquid seeps in. So the sealed area is shared out among the cells round it.
// A block's `seals` are its sealed area and the moment of that, then its cells on a rim, and its wet cells.
// Its `sums` are the moment of its wet area, that area, its whole area, and the volume that buoyancy sees.
kernel void measure_surfaces(BLOCK_PARAMETERS, global const float *open, global const uint *walls,
                             global const float *diagonal, global float4 *areas, global float8 *seals,
                             global float8 *sums, float3 fall) {
    local float8 scratch[CELL_GROUP];
    const Grid grid = grid_of(layout);
    Block block = own_block(&grid, spans, count);
    uint owner = spans[block.body].first.w;
    float3 centre = grid_coordinates(&grid, bodies[block.body].centre.xyz) - 0.5f;
    float3 upright = fall * fall / fmax(dot(fall, fall), 1e-30f);
    bool is_active = active[block.tile];
    float8 sum = 0, extent = 0;
    for (int k = get_local_id(0); k < BLOCK_CELLS; k += CELL_GROUP) {
        int3 cell = cell_of_block(block.corner, k);
        int index = cell_index(&grid, cell);
        float3 area = 0, filled = 0, arm = convert_float3(cell) - centre;
        float opening = 0;
        bool is_near = false, meets_other = false, is_pinched = false;
        for (int axis = 0; axis < 3 && all(cell < grid.shape - 1); axis++) {
            size_t low = axis * grid.cells + index, high = low + stride_along(&grid, axis);
            float2 closed = 1 - (float2)(open[low], open[high]);
            float2 own = (float2)(walls[low] >> 24 == owner, walls[high] >> 24 == owner);
            area += convert_float3(axis_step(axis)) * (closed.y * own.y - closed.x * own.x);
            filled += convert_float3(axis_step(axis)) * (closed.x * own.x);
            opening += 2 - closed.x - closed.y;
            is_near |= own.x + own.y > 0;
            meets_other |= dot(closed, 1 - own) > 0.5f;
            is_pinched |= own.x != own.y && dot(closed, 1 - own) > 0.5f && dot(closed, own) > 0;
        }
        bool is_wet = is_active && diagonal[index] > 0, is_sealed = !is_wet && (is_pinched || opening == 0);
        bool is_rim = is_near && meets_other && !is_sealed;
        if (is_sealed) sum += (float8)(area, cross(arm, area), 0, 0);
        else extent += (float8)((float4)(arm, 1) * (float)is_wet, 1, 0, 0, 0) * sqrt(dot(area, area));
        extent.s5 += dot(filled, upright);
        sum.s6 += is_rim;
        sum.s7 += is_wet && is_near;
        areas[get_group_id(0) * BLOCK_CELLS + k] = is_wet ? (float4)(area, is_rim) : 0;
    }
    sum = group_sum(sum, scratch), extent = group_sum(extent, scratch);
    if (get_local_id(0) == 0) seals[get_group_id(0)] = sum, sums[get_group_id(0)] = extent;
}

#define PRODUCT_PARAMETERS \
    global const float4 *areas, global const float8 *seals, global float8 *rim_rows, global Twist *skins, \
        global float8 *sums

// A work-group takes a body. It leaves the row of J that each cell on the rim adds to its own.
//
// The grid makes a body a little too large, and a thin one a whole cell thick. So that this false skin gives no
// buoyancy, its wet part weighs what it displaces. `skins` gets the effect of that. `fall` is gravity times the step.
kernel void weigh_bodies(BLOCK_PARAMETERS, PRODUCT_PARAMETERS, float cell_mass, float3 fall) {
    local float8 scratch[CELL_GROUP];
    const Grid grid = grid_of(layout);
    global Body *body = bodies + get_group_id(0);
    Span span = spans[get_group_id(0)];
    float8 seal = body_sum(span, seals, scratch), extent = body_sum(span, sums, scratch);
    if (get_local_id(0)) return;
    rim_rows[get_group_id(0)] = seal / fmax(seal.s6, 1.0f);
    float skin = (extent.s5 - body->volume * pown(grid.per_cell, 3)) / fmax(extent.s4, 1.0f);
    float3 weight = fall * (cell_mass * clamp(skin, -0.5f, 1.0f));
    Twist impulse = {weight * extent.s3, cross(extent.s012 * grid.cell, weight)};
    skins[get_group_id(0)] = response_to(body, impulse);
}

// Each block's part of J^T times the vector, with lengths in cells.
kernel void sum_pressure(BLOCK_PARAMETERS, PRODUCT_PARAMETERS, global const float *vector) {
    local float8 scratch[CELL_GROUP];
    float8 sum = 0;
    if (seals[get_group_id(0)].s7 > 0) {
        const Grid grid = grid_of(layout);
        Block block = own_block(&grid, spans, count);
        float3 centre = grid_coordinates(&grid, bodies[block.body].centre.xyz) - 0.5f;
        for (int k = get_local_id(0); k < BLOCK_CELLS; k += CELL_GROUP) {
            int3 cell = cell_of_block(block.corner, k);
            float4 area = areas[get_group_id(0) * BLOCK_CELLS + k];
            if (dot(area, area) == 0) continue;
            float8 row = (float8)(area.xyz, cross(convert_float3(cell) - centre, area.xyz), area.w, 0);
            sum += row * vector[cell_index(&grid, cell)];
        }
        sum = group_sum(sum, scratch);
    }
    if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}

// The change of a body's motion that the summed pressures cause. `cell_mass` is that of a cell full of liquid.
static inline Twist pushed(const Grid *grid, global const Body *body, float8 sum, float8 rim_row, float cell_mass) {
    sum = (sum + rim_row * sum.s6) * cell_mass;
    Twist impulse = {sum.s012, sum.s345 * grid->cell};
    return response_to(body, impulse);
}

// Adds J W times those sums to the product. Where several bodies have a block on one tile, the first one's does it all.
kernel void add_response(BLOCK_PARAMETERS, PRODUCT_PARAMETERS, float cell_mass, global float *product) {
    local float8 scratch[CELL_GROUP];
    const Grid grid = grid_of(layout);
    Block own = own_block(&grid, spans, count);
    for (int body = 0; body < count; body++) {
        int block = block_at(spans[body], own.corner);
        if (block < 0 || seals[block].s7 == 0) continue;
        if (body < own.body || seals[get_group_id(0)].s7 == 0) return;
        Twist change = pushed(&grid, bodies + body, body_sum(spans[body], sums, scratch), rim_rows[body], cell_mass);
        float seepage = dot(rim_rows[body].s012, change.linear) + dot(rim_rows[body].s345, change.angular) * grid.cell;
        for (int k = get_local_id(0); k < BLOCK_CELLS; k += CELL_GROUP) {
            int3 cell = cell_of_block(own.corner, k);
            float4 area = areas[block * BLOCK_CELLS + k];
            float3 velocity = velocity_at(change, cell_centre(&grid, cell) - bodies[body].centre.xyz);
            product[cell_index(&grid, cell)] += dot(area, (float4)(velocity, seepage));
        }
    }
}

// Adds to the cells' inflows what the rims and the skin's weight give, less the forecast `push` that the walls hold.
// It also raises the diagonal a little beside bodies, or the solver would take liquid that one has trapped for a sealed
// pocket, and let it be squeezed.
kernel void complete_system(BLOCK_PARAMETERS, PRODUCT_PARAMETERS, global float *inflow, global float *diagonal) {
    const Grid grid = grid_of(layout);
    Block own = own_block(&grid, spans, count);
    for (int body = 0; body < count; body++) {
        int block = block_at(spans[body], own.corner);
        if (block < 0 || seals[block].s7 == 0) continue;
        if (body < own.body || seals[get_group_id(0)].s7 == 0) return;
        Twist push = twist_sum(skins[body], bodies[body].push, -1);
        Twist motion = twist_sum(bodies[body].motion, skins[body], 1);
        float seepage = dot(rim_rows[body].s012, motion.linear) + dot(rim_rows[body].s345, motion.angular) * grid.cell;
        for (int k = get_local_id(0); k < BLOCK_CELLS; k += CELL_GROUP) {
            int3 cell = cell_of_block(own.corner, k);
            int index = cell_index(&grid, cell);
            float4 area = areas[block * BLOCK_CELLS + k];
            float3 velocity = velocity_at(push, cell_centre(&grid, cell) - bodies[body].centre.xyz);
            inflow[index] -= dot(area, (float4)(velocity, seepage));
            if (dot(area, area) > 0) diagonal[index] *= 1.00001f;
        }
    }
}

// A work-group takes a body, and gives it the push of the pressures that were last summed.
kernel void push_bodies(BLOCK_PARAMETERS, PRODUCT_PARAMETERS, float cell_mass) {
    local float8 scratch[CELL_GROUP];
    const Grid grid = grid_of(layout);
    int body = get_group_id(0);
    Twist change = pushed(&grid, bodies + body, body_sum(spans[body], sums, scratch), rim_rows[body], cell_mass);
    if (get_local_id(0) == 0) bodies[body].push = twist_sum(skins[body], change, 1);
}

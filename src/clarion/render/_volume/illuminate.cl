// Lights a gas: it turns the simulation's fields into the cells that march.cl reads. The kernels run in this order.
#include "volume.cl"

// Less than these in a cell, a block counts as empty.
#define FAINTEST_SMOKE 2e-5f
#define FAINTEST_FLAME 2e-6f
// The most optical depth of a cell. More would only turn the cell's own shape into a wall.
#define THICKEST_SMOKE 30.0f
// Scattered light gets further through smoke than a beam does. This is its share of the extinction.
#define DIFFUSE_EXTINCTION 0.35f

// The light that comes from below, as a share of that from above.
#define GROUND_BOUNCE 0.3f

#define GLOBAL_PLACE (int3)(get_global_id(0), get_global_id(1), get_global_id(2))
VOLUME_INLINE bool is_beyond(int3 at, int3 shape) { return at.x >= shape.x || at.y >= shape.y || at.z >= shape.z; }

// The low corner of the eight values round a place, which is kept inside the grid.
VOLUME_INLINE int corner_near(int3 shape, float3 place, float3 *part) {
    place = LESSER(GREATER(place, (float3)(0.0f)), convert_float3(shape) - 1.001f);
    int3 low = convert_int3(place);
    *part = place - convert_float3(low);
    return index_in(shape, low);
}

// Takes the gas as it will be `seconds` from now. A flame is its burning fuel, and its temperature.
kernel void load(constant Gas *gases, int g, global const float4 *fields, global const float4 *velocity,
                 global const uint *active, float seconds, global float *extinctions, global float2 *flames) {
    constant Gas *gas = gases + g;
    int3 cell = GLOBAL_PLACE, shape = gas->shape;
    if (is_beyond(cell, shape)) return;
    int index = index_in(shape, cell);
    float3 place = convert_float3(cell), point = gas->origin + place * gas->cell;
    float4 here = 0.0f;  // smoke, heat, fuel and flame
    if (seconds != 0.0f) {
        float3 part, moved = velocity[index].xyz * (seconds * gas->per_cell);
        fields += corner_near(shape, place - moved, &part);
        here = TRILINEAR(fields, shape.x, shape.x * shape.y, part);
    } else if (active[index_in(shape >> 3, cell >> 3)]) {
        here = fields[index];
    }
    here = LESSER(GREATER(here, (float4)(0.0f)), (float4)(1e9f));
    float3 inside = LESSER((point - gas->low) * gas->fade_low, (gas->high - point) * gas->fade_high);
    inside = LESSER(GREATER(inside, (float3)(0.0f)), (float3)(1.0f));
    inside *= inside * (3.0f - 2.0f * inside);
    float shown = inside.x * inside.y * inside.z;
    shown *= shown;  // or thick smoke would still end abruptly
    extinctions[gas->first_cell + index] = LESSER(here.x * shown * gas->density, THICKEST_SMOKE * gas->per_cell);
    flames[gas->first_cell + index] = (float2)(here.w * here.w * shown, here.y + AMBIENT_TEMPERATURE);
}

// Finds each block's mean light and extinction, and what a sample in it can meet, which reaches two cells further.
kernel void gather(constant Gas *gases, int g, global const float *extinctions, global const float2 *flames,
                   global const float4 *black_body, global float4 *means, global uchar *contents) {
    constant Gas *gas = gases + g;
    int3 block = GLOBAL_PLACE, shape = gas->shape, first = block * BLOCK, last = min(first + BLOCK + 1, shape - 1);
    if (is_beyond(first, shape)) return;
    float4 sum = 0.0f;
    float3 most = 0.0f;  // extinction, flame and temperature
    for (int z = first.z; z <= last.z; z++) {
        for (int y = first.y; y <= last.y; y++) {
            int row = gas->first_cell + index_in(shape, (int3)(0, y, z));
            bool is_own = z < first.z + BLOCK && y < first.y + BLOCK;
            float3 before = 0.0f;
#pragma unroll
            for (int k = 0; k < BLOCK + 2; k++) {
                int index = row + min(first.x + k, last.x);
                float3 here = (float3)(extinctions[index], flames[index]);
                most = GREATER(here, most);
                if (is_own && k && k <= BLOCK) sum.w += before.x;
                if (is_own && k && k <= BLOCK && before.z + here.z > 2.0f * COOLEST_GLOW) {
                    float glowing = flame_between(before.y, here.y, gas->sheet) + before.x * gas->soot;
                    sum.xyz += black_body_at(black_body, 0.5f * (before.z + here.z)) * glowing;
                }
                before = here;
            }
        }
    }
    int index = gas->first_block + index_in(shape / BLOCK, block);
    float glow = black_body_at(black_body, most.z).x * (most.y + most.x * gas->soot);
    int found = (most.x * gas->cell > FAINTEST_SMOKE) * HAS_SMOKE + (glow * gas->cell > FAINTEST_FLAME) * HAS_FLAME;
    means[index] = sum * (1.0f / (BLOCK * BLOCK * BLOCK));
    contents[index] = found;
}

// Finds the box round the blocks that are not empty: minus its low corner, and its high one. A work-item takes a row.
kernel void bound(constant Gas *gases, int g, global const uchar *contents, global int *extents) {
    int3 row = (int3)(0, get_global_id(0), get_global_id(1)), blocks = gases[g].shape / BLOCK;
    if (is_beyond(row, blocks)) return;
    contents += gases[g].first_block + index_in(blocks, row);
    int first = blocks.x, last = -1;
    for (int x = 0; x < blocks.x; x++)
        if (contents[x]) first = min(first, x), last = x;
    if (last < 0) return;
    global int *low = extents + 6 * g, *high = low + 3;
    atomic_max(low, -first), atomic_max(low + 1, -row.y), atomic_max(low + 2, -row.z);
    atomic_max(high, last), atomic_max(high + 1, row.y), atomic_max(high + 2, row.z);
}

// Sums the optical depth along parallel rays from the sun. One ray passes through each cell.
kernel void sweep_sun(constant Gas *gases, int g, global const float *restrict extinctions,
                      global float *restrict sun_depths) {
    SunAxes sun = gases[g].sun;
    int2 ray = (int2)(get_global_id(0), get_global_id(1));
    if (ray.x >= sun.rays.x || ray.y >= sun.rays.y) return;
    ray += sun.low;
    float depth = 0.0f, half_step = 0.5f * length(sun.onward);
    float3 from = (float3)(convert_float2(ray), 0.0f), per_layer = safe_reciprocal((float3)(sun.shear, 1.0f));
    float2 span = box_span((float3)(-1.5f), convert_float3(sun.shape) + 0.5f, from, per_layer);
    int first = (int)clamp(span.x, 0.0f, (float)sun.shape.z), end = (int)clamp(span.y + 1.0f, 0.0f, (float)sun.shape.z);
    for (int layer = first; layer < end; layer++) {
        float2 shift = sun.shear * (float)layer;
        int2 whole = floor_of(shift), at = ray + whole;
        float2 part = shift - convert_float2(whole);
        if (at.x < 0 || at.y < 0 || at.x >= sun.shape.x || at.y >= sun.shape.y) continue;
        int index = sun.first_cell + at.x * sun.stride.x + at.y * sun.stride.y + layer * sun.stride.z;
        int u = at.x + 1 < sun.shape.x ? sun.stride.x : 0, v = at.y + 1 < sun.shape.y ? sun.stride.y : 0;
        global const float *cell = extinctions + index;
        float front = BETWEEN(cell[0], cell[u], part.x), back = BETWEEN(cell[v], cell[v + u], part.x);
        float added = half_step * BETWEEN(front, back, part.y);
        sun_depths[index] = depth + added;
        depth += 2.0f * added;
    }
}

VOLUME_INLINE float4 mean_at(constant Gas *gas, global const float4 *means, float3 place) {
    int3 blocks = gas->shape / BLOCK;
    float3 part;
    means += gas->first_block + corner_near(blocks, place, &part);
    return TRILINEAR(means, blocks.x, blocks.x * blocks.y, part);
}

// The optical depth along a line from the middle of a block, which is sampled more closely near its start.
// `way` is a unit vector, and `span` is in blocks.
VOLUME_INLINE float depth_along(constant Gas *gas, global const float4 *means, float3 from, float3 way, float span) {
    float3 last = convert_float3(gas->shape / BLOCK) - 0.5f;
    span = fmin(span, box_span((float3)(-0.5f), last, from, safe_reciprocal(way)).y);
    float sum = 0.0f;
    for (float near = 0.0f, far = 1.0f; near < span; near = far, far = 1.5f * far + 0.5f) {
        float end = LESSER(far, span);
        sum += mean_at(gas, means, from + way * (0.5f * (near + end))).w * (end - near);
    }
    return sum * (BLOCK * gas->cell);
}

// Whether any cell that is lit from this block's middle has smoke or flame.
VOLUME_INLINE bool is_near_gas(constant Gas *gas, global const uchar *contents, int3 block) {
    int3 blocks = gas->shape / BLOCK, low = max(block - 1, 0), high = min(block + 1, blocks - 1);
    int found = 0;
    for (int z = low.z; z <= high.z; z++)
        for (int y = low.y; y <= high.y; y++)
            for (int x = low.x; x <= high.x; x++)
                found |= contents[gas->first_block + index_in(blocks, (int3)(x, y, z))];
    return found;
}

// For each block: the share of the sky's light that reaches it directly, and the share that diffuses to it.
// The second is negative where no cell needs the block's light.
kernel void open_sky(constant Gas *gases, int g, global const float4 *means, global const uchar *contents,
                     global float2 *openness) {
    constant Gas *gas = gases + g;
    int3 block = GLOBAL_PLACE, blocks = gas->shape / BLOCK;
    if (is_beyond(block, blocks)) return;
    float2 open = (float2)(1.0f, -1.0f);
    if (is_near_gas(gas, contents, block)) {
        open = 0.0f;
        for (int k = 0; k < 8; k++) {  // toward a cube's corners, of which the lower four are turned by 45 degrees
            float a = k & 1 ? 0.57735f : -0.57735f, b = k & 2 ? 0.57735f : -0.57735f;
            float3 way = k < 4 ? (float3)(a, b, 0.57735f) : (float3)(0.7071f * (a + b), 0.7071f * (a - b), -0.57735f);
            float depth = depth_along(gas, means, convert_float3(block), way, FLT_MAX);
            open += native_exp(-depth * (float2)(1.0f, DIFFUSE_EXTINCTION)) * (k < 4 ? 1.0f : GROUND_BOUNCE);
        }
        open *= 0.25f / (1.0f + GROUND_BOUNCE);
    }
    openness[gas->first_block + index_in(blocks, block)] = open;
}

VOLUME_INLINE float8 group_sum(local float8 *sums, float8 own) {
    int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[item] = own;
    for (int rest = LAMP_GROUP / 2; rest; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < rest) sums[item] += sums[item + rest];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sums[0];
}

// Sums the light that escapes from each row of blocks, with its moments about the grid's middle. The first pass has
// one sum for each row. The second has eight, for the octants round the centre that the first found.
// The octants' borders are soft, so that the lamps move smoothly.
kernel void sum_rows(constant Gas *gases, int g, global const float4 *means, global const float2 *openness,
                     global const float4 *centre, int octants, global float8 *rows) {
    int3 blocks = gases[g].shape / BLOCK;
    int row = get_global_id(0), octant = get_global_id(1), count = blocks.y * blocks.z;
    if (row >= count || octant >= octants) return;
    int first = gases[g].first_block + row * blocks.x;
    float3 side = (float3)(octant & 1 ? 1.0f : -1.0f, octant & 2 ? 1.0f : -1.0f, octant & 4 ? 1.0f : -1.0f);
    float3 place = convert_float3((int3)(0, row % blocks.y, row / blocks.y) - blocks / 2);
    float8 sum = 0.0f;
    for (int x = 0; x < blocks.x; x++, place.x += 1.0f) {
        float3 light = means[first + x].xyz * openness[first + x].y;
        if (!(light.x > 0.0f)) continue;
        if (octants > 1) {
            float3 share = clamp(0.5f + side * (place - centre->xyz) * centre->w, 0.0f, 1.0f);
            light *= share.x * share.y * share.z;
        }
        sum += (float8)(light, light.x * dot3(place, place), light.x * place, 0.0f);
    }
    rows[octant * count + row] = sum;
}

// A group adds up one octant's rows. It makes a lamp of them, or in the first pass the centre.
kernel void place_lamps(constant Gas *gases, int g, global const float8 *rows, global float4 *centre,
                        global Lamps *lamps) {
    local float8 sums[LAMP_GROUP];
    constant Gas *gas = gases + g;
    int3 blocks = gas->shape / BLOCK;
    int octant = get_group_id(0), count = blocks.y * blocks.z;
    float8 sum = 0.0f;
    for (int row = get_local_id(0); row < count; row += LAMP_GROUP) sum += rows[octant * count + row];
    sum = group_sum(sums, sum);
    if (get_local_id(0)) return;
    float weight = fmax(sum.s0, 1e-20f), side = BLOCK * gas->cell;
    float3 place = sum.s456 / weight;
    float spread = fmax(sum.s3 / weight - dot3(place, place), 0.0f) + 0.25f;
    if (get_num_groups(0) == 1) {
        *centre = (float4)(place, rsqrt(spread));
        return;
    }
    float3 point = gas->origin + (place + convert_float3(blocks / 2)) * side + 0.5f * (BLOCK - 1) * gas->cell;
    float3 intensity = sum.s012 * (side * side * side);
    float values[7] = {point.x, point.y, point.z, sqrt(spread) * side, intensity.x, intensity.y, intensity.z};
    for (int k = 0; k < 7; k++) ((global float *)(lamps + g))[8 * k + octant] = values[k];
}

// The mean radiance in each block from the sky and from flame, and in w how deep in smoke it lies, from 0 to 1.
kernel void light_blocks(constant Gas *gases, int g, Daylight daylight, float firelight, global const float4 *means,
                         global const float2 *openness, global const Lamps *lamps, global float4 *ambient) {
    constant Gas *gas = gases + g;
    int3 block = GLOBAL_PLACE, blocks = gas->shape / BLOCK;
    if (is_beyond(block, blocks)) return;
    int index = gas->first_block + index_in(blocks, block);
    float2 open = openness[index];
    float3 place = convert_float3(block), fire = 0.0f;
    float side = BLOCK * gas->cell;
    float3 point = gas->origin + place * side + 0.5f * (BLOCK - 1) * gas->cell;
    if (open.y >= 0.0f && firelight > 0.0f) {
        for (int other = 0; other < GASES; other++) {
            float reach[8];
            vstore8(lamp_reach(lamps + other, point, (float3)(0.0f), false), 0, reach);
            for (int k = 0; k < 8; k++) {
                if (!(OF_LAMP(lamps[other].red, k) * reach[k] > 1e-5f)) continue;
                float3 way = lamp_position(lamps + other, k) - point;
                float distance = native_sqrt(dot3(way, way)) + 1e-20f;
                float span = (distance - OF_LAMP(lamps[other].radius, k)) / side;
                reach[k] *= native_exp(-DIFFUSE_EXTINCTION * depth_along(gas, means, place, way / distance, span));
            }
            fire += lamp_light(lamps + other, vload8(0, reach));
        }
        // The lamps have only the light that escapes. What the smoke traps lights the blocks round its flame.
        float4 near = 0.0f;
        for (int k = 0; k < 8; k++)
            near += 0.125f * mean_at(gas, means, place + (float3)(k & 1, k >> 1 & 1, k >> 2) - 0.5f);
        fire += near.xyz * ((1.0f - open.y) * side / (1.0f + near.w * side));
    }
    float3 sky = BETWEEN((float3)(open.x), (float3)(fabs(open.y)), gas->albedo);
    ambient[index] = (float4)(daylight_ambient(&daylight, (float3)(0.0f)) * sky + fire * firelight,
                              fmin(2.0f * (1.0f - open.x), 1.0f));
}

// The share of the sun that colliders leave at (u, v, layer). `blockers` has the layer at which each ray meets one.
VOLUME_INLINE float unblocked(constant SunAxes *sun, global const float *blockers, float3 at) {
    float2 ray = at.xy - sun->shear * at.z - convert_float2(sun->low);
    ray = LESSER(GREATER(ray, (float2)(0.0f)), convert_float2(sun->rays) - 1.001f);
    int2 low = convert_int2(ray);
    float2 part = ray - convert_float2(low);
    blockers += sun->first_ray + low.y * sun->rays.x + low.x;
    float4 ends = (float4)(vload2(0, blockers), vload2(0, blockers + sun->rays.x));
    float4 lit = LESSER(GREATER(ends - at.z + 1.5f, (float4)(0.0f)), (float4)(1.0f));
    float2 across = BETWEEN(lit.xz, lit.yw, part.x);
    return BETWEEN(across.x, across.y, part.y);
}

// Gives each cell the light that a metre of it scatters toward the eye, and its extinction.
// Light that was scattered before is two more terms with less extinction (Wrenninge, Kulla and Lundqvist, 2013).
// They fade out where the smoke is thin, which leaves single scattering. `blockers` is null if there are no colliders.
kernel void scatter(constant Gas *gases, int g, Daylight daylight, float3 eye, float anisotropy,
                    global const float *extinctions, global const float *sun_depths, global const float *blockers,
                    global const float2 *flames, global const float4 *ambient, global float4 *smoke) {
    constant Gas *gas = gases + g;
    int3 cell = GLOBAL_PLACE;
    if (is_beyond(cell, gas->shape)) return;
    int index = gas->first_cell + index_in(gas->shape, cell);
    float extinction = extinctions[index];
    if (extinction * gas->cell <= FAINTEST_SMOKE) {
        smoke[index] = 0.0f;
        return;
    }
    float3 place = convert_float3(cell), point = gas->origin + place * gas->cell;
    float3 at = sun_coordinates(&gas->sun, point);
    float depth = sun_depth_in_layer(&gas->sun, sun_depths, at.xy, (int)(at.z + 0.5f));
    for (int other = 0; other < GASES; other++)
        if (GASES > 1 && other != g) depth += sun_depth(&gases[other].sun, sun_depths, point);
    float4 around = mean_at(gas, ambient, (place - 0.5f * (BLOCK - 1)) * (1.0f / BLOCK));

    // Henyey and Greenstein's phase function, times 4 pi.
    float3 onward = point - eye;
    float cosine = dot3(onward, daylight.sun) * native_rsqrt(dot3(onward, onward) + 1e-30f);
    float root = native_rsqrt(1.0f + anisotropy * (anisotropy - 2.0f * cosine));
    float phase = (1.0f - anisotropy * anisotropy) * root * root * root;

    float third = native_exp(-0.2f * depth), second = third * third;
    float3 again = gas->albedo * (0.4f * second + 0.2f * third * gas->albedo);
    float3 sun = 0.25f * phase * second * second * third + around.w * again;
    if (blockers) sun *= unblocked(&gas->sun, blockers, at);
    // In a flame, smoke is soot, which is black. It pales as it cools.
    float pale = 1.0f - 0.9f * smoothstep(COOLEST_GLOW, 2.0f * COOLEST_GLOW, flames[index].y);
    smoke[index] = (float4)(pale * gas->albedo * (daylight.sunlight * sun + around.xyz), 1.0f) * extinction;
}

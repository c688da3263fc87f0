// Shades the smoothed surface of a liquid, in its tank and among the colliders.
#include "liquid_tank.cl"

#define IOR 1.333f

typedef struct {
    float3 eye, corner, across, down;  // pixel (x, y) looks along corner + x across + y down, to a depth of 1
    float4 to_x, to_y, to_depth;       // the rows of View.matrix
    int2 size, thickness_size;
    float pixel, per_cell, spacing, gain;
} Shot;

// The colliders' picture. Both are null if there are none.
typedef struct {
    global const uchar4 *color;
    global const float *depth;
} Solids;

// Squaring stands in for sRGB's curve.
static inline float3 solid_light(Solids solids, int index) {
    float3 shown = convert_float3(solids.color[index].xyz) * (1.0f / 255.0f);
    return shown * shown;
}

static inline float row_of(float4 row, float3 point) { return dot(row.xyz, point) + row.w; }

// The change of depth in a pixel. At an edge it comes from the side that continues this surface.
static inline float slope(float before, float here, float after, float jump) {
    float back = before > 0.0f ? here - before : FLT_MAX, on = after > 0.0f ? after - here : FLT_MAX;
    if (fmax(fabs(back), fabs(on)) < jump) return 0.5f * (back + on);
    float least = fabs(back) < fabs(on) ? back : on;
    return least == FLT_MAX ? 0.0f : least;
}

static inline float3 surface_normal(const Shot *shot, global const float2 *surface, int x, int y, float3 ray) {
    int width = shot->size.x;
    global const float2 *at = surface + y * width + x;
    float depth = at->x, jump = fmax(0.5f * shot->spacing, 3.0f * depth * shot->pixel);
    float dx = slope(x > 0 ? at[-1].x : 0.0f, depth, x + 1 < width ? at[1].x : 0.0f, jump) / depth;
    float dy = slope(y > 0 ? at[-width].x : 0.0f, depth, y + 1 < shot->size.y ? at[width].x : 0.0f, jump) / depth;
    return normalize(cross(shot->down + ray * dy, shot->across + ray * dx));
}

// The light that comes out of the liquid at `point`, by way of the refracted ray.
static inline float3 transmitted(const Shot *shot, const Tank *tank, SunMap map, Solids solids, int index, float3 point,
                                 float3 toward, float3 normal, float thickness) {
    float facing = -dot(toward, normal);
    float3 bent = (toward + normal * (facing - sqrt(IOR * IOR - 1.0f + facing * facing))) / IOR;
    // A thin sheet bends the ray back as it leaves; deep liquid reaches the wall.
    bent = normalize(mix(toward, bent, 0.3f + 0.7f * smoothstep(0.0f, 8.0f * shot->spacing, thickness)));
    float4 seen = surroundings(tank, map, shot->eye, point, bent, shot->pixel, REFRACTED);
    if (solids.color) {
        float depth = row_of(shot->to_depth, point);
        float3 end = point + bent * fmin(fmin(thickness, seen.w), fmax(solids.depth[index] - depth, 0.0f));
        float2 at = (float2)(row_of(shot->to_x, end), row_of(shot->to_y, end)) / row_of(shot->to_depth, end);
        int2 pixel = convert_int2(fmin(fmax(at, 0.0f), convert_float2(shot->size - 1)));
        int found = pixel.y * shot->size.x + pixel.x;
        if (solids.depth[found] < depth) found = index;  // that one stands in front
        float3 ray = shot->corner + (found % shot->size.x + 0.5f) * shot->across + (found / shot->size.x + 0.5f) * shot->down;
        float limit = tank->tile > 0.0f ? 0.999f * pass_through(tank, shot->eye, ray).leave : 1e30f;
        if (solids.depth[found] < limit) seen = (float4)(solid_light(solids, found), fmax(solids.depth[found] - depth, 0.0f));
    }
    float3 clear = native_exp(-tank->absorption * (fmin(thickness, seen.w) + 2.0f * shot->spacing));
    // Deep liquid glows a little with the light that it scatters.
    float3 glow = native_exp(-tank->absorption * (4.0f * tank->tile + 4.0f * shot->spacing)) * 0.27f;
    return seen.xyz * clear + glow * (1.0f - fmin(clear.x, fmin(clear.y, clear.z))) * (0.7f + 0.5f * dot(normal, tank->sun));
}

static inline float3 liquid(const Shot *shot, const Tank *tank, SunMap map, Solids solids, int index, float3 point,
                            float3 toward, float3 normal, float thickness, float spray) {
    float3 light = transmitted(shot, tank, map, solids, index, point, toward, normal, thickness);
    float facing = clamp(-dot(toward, normal), 0.0f, 1.0f), grazing = 1.0f - facing;
    float fresnel = 0.03f + 0.97f * grazing * grazing * grazing * grazing;  // Schlick's, a little broader
    float3 mirrored = toward + 2.0f * facing * normal;
    // The walls would hide the sky, and leave the surface dull, so both show.
    float3 mirror = surroundings(tank, map, shot->eye, point, mirrored, shot->pixel, REFLECTED).xyz;
    light = mix(light, mix(mirror, sky(mirrored), 0.6f * smoothstep(-0.1f, 0.2f, mirrored.z)), fresnel);
    float off_sun = 1.0f - dot(mirrored, tank->sun);
    light += (float3)(1.0f, 0.95f, 0.85f) * (3.0f * native_exp(-350.0f * off_sun) + 0.1f * native_exp(-25.0f * off_sun));
    float3 white = (float3)(0.72f, 0.82f, 0.9f) + 0.4f * fmax(dot(normal, tank->sun), 0.0f);
    return mix(light, white, 0.7f * spray);
}

// What `surroundings` gives for a pixel, with four rays where it is on an edge of the tank.
static inline float4 scenery(const Shot *shot, const Tank *tank, SunMap map, float3 ray) {
    int samples = 1;
    if (tank->tile > 0.0f) {
        Passage passage = pass_through(tank, shot->eye, ray);
        float3 point = shot->eye + ray * passage.leave, gap = min(fabs(point - tank->low), fabs(point - tank->high));
        float near = 2.0f * passage.leave * shot->pixel;
        if ((gap.x < near) + (gap.y < near) + (gap.z < near) > 1) samples = 4;
    }
    float4 total = (float4)(0.0f, 0.0f, 0.0f, FLT_MAX);
    float2 offset = samples > 1 ? (float2)(0.375f, 0.125f) : (float2)(0.0f);
    for (int i = 0; i < samples; i++, offset = (float2)(-offset.y, offset.x)) {
        float3 toward = normalize(ray + offset.x * shot->across + offset.y * shot->down);
        float4 seen = surroundings(tank, map, shot->eye, shot->eye, toward, shot->pixel, DIRECT);
        total = (float4)(total.xyz + seen.xyz / samples, fmin(total.w, seen.w));
    }
    return total;
}

// Gives light as displayed. It leaves all but the highlights alone, so that colliders and background keep their colour.
static inline uchar4 displayed(float3 light) {
    float3 over = fmax(light - 0.8f, 0.0f);
    light = fmin(light, 0.8f) + 0.2f * over / (over + 0.2f);
    return convert_uchar4(convert_int4((float4)(native_sqrt(fmax(light, 0.0f)) * 255.0f + 0.5f, 255.0f)));
}

kernel void shade(Shot shot, Tank tank, global const float2 *surface, global const float *thickness,
                  global const float *sun_thickness, global const float *sun_gain, global const uchar4 *solid_color,
                  global const float *solid_depth, global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1), index = y * shot.size.x + x;
    if (x >= shot.size.x || y >= shot.size.y) return;
    SunMap map = {sun_thickness, sun_gain};
    Solids solids = {solid_color, solid_depth};
    float2 at = (float2)(x + 0.5f, y + 0.5f), here = surface[index];
    float3 ray = shot.corner + at.x * shot.across + at.y * shot.down, toward = normalize(ray);
    float solid = solid_color ? solid_depth[index] : FLT_MAX, depth = here.x;

    // The balls stick out of the tank. Cutting them off makes the liquid flat, as if against glass.
    Passage passage = {-FLT_MAX, FLT_MAX, 0, 0};
    if (tank.tile > 0.0f) passage = pass_through(&tank, shot.eye, ray);
    float cover = 0.0f, deep = 0.0f;
    if (depth > 0.0f && fmax(depth, passage.enter) < fmin(solid, passage.leave)) {
        deep = bilinear(thickness, shot.thickness_size, at * shot.per_cell);
        int wet = 0;  // neighbours, which soften the outline
        for (int i = 0; i < 9; i++) {
            int column = clamp(x + i % 3 - 1, 0, shot.size.x - 1), row = clamp(y + i / 3 - 1, 0, shot.size.y - 1);
            wet += surface[row * shot.size.x + column].x > 0.0f;
        }
        cover = wet == 9 ? 1.0f : fmax((wet - 3) / 6.0f, 0.3f);
    }

    float3 light = 0.0f;
    if (cover < 1.0f) {
        float4 seen = scenery(&shot, &tank, map, ray);
        light = solid < 0.999f * seen.w / length(ray) && solid < 1e30f ? solid_light(solids, index) : seen.xyz;
    }
    if (cover > 0.0f) {
        float3 normal = surface_normal(&shot, surface, x, y, ray), pane = axis_vector(passage.enter_axis);
        float approach = dot(pane, ray);
        if (passage.enter > 0.0f) {
            float gap = (depth - passage.enter) * fabs(approach) / shot.spacing;
            normal = normalize(mix(-sign(approach) * pane, normal, smoothstep(0.1f, 0.5f, gap)));
            depth = fmax(depth, passage.enter);
        }
        float3 wet = liquid(&shot, &tank, map, solids, index, shot.eye + ray * depth, toward, normal, deep, here.y);
        light = mix(light, wet, cover);
    }
    picture[index] = displayed(light * shot.gain);
}

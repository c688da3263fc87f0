// What surrounds a liquid: the tiled floor and far walls of its tank, the ground, and a sky. Light is linear.
#include "../_backdrop/shadow_view.cl"
#include "../_film/film.cl"

typedef struct {
    float3 low, high, sun;
    float4 to_u, to_v;  // from the world to cells of the sun's map
    int2 map_size;
    float3 absorption;  // in a metre
    float3 background;
    float tile;        // 0 if there is no tank
    float scattering;  // in a metre; it is 0 for a clear liquid
    int is_shown;
} Tank;

typedef struct {
    global const float *thickness, *gain;
    global const float *shadow_depth;  // null if colliders cast no shadows
    const ShadowView *shadow_view;
} SunMap;

static inline float row_of(float4 row, float3 point) { return dot(row.xyz, point) + row.w; }

// Where a ray is within the tank, and the axis of the side at each end.
typedef struct {
    float enter, leave;
    int enter_axis, leave_axis;
} Interval;

static inline float bilinear(global const float *cells, int2 size, float2 at) {
    float x = fmin(fmax(at.x - 0.5f, 0.0f), size.x - 1.0f), y = fmin(fmax(at.y - 0.5f, 0.0f), size.y - 1.0f);
    int left = (int)x, top = (int)y, right = min(left + 1, size.x - 1), bottom = min(top + 1, size.y - 1);
    float above = mix(cells[top * size.x + left], cells[top * size.x + right], x - left);
    return mix(above, mix(cells[bottom * size.x + left], cells[bottom * size.x + right], x - left), y - top);
}

static inline float3 axis_vector(int axis) { return (float3)(axis == 0, axis == 1, axis == 2); }

static inline Interval tank_interval(const Tank *tank, float3 from, float3 ray) {
    float3 per_step = 1.0f / (fabs(ray) < 1e-12f ? (float3)(1e-12f) : ray);
    float3 a = (tank->low - from) * per_step, b = (tank->high - from) * per_step, in = min(a, b), out = max(a, b);
    float enter = max(in.x, max(in.y, in.z)), leave = min(out.x, min(out.y, out.z));
    int enter_axis = enter == in.x ? 0 : enter == in.y ? 1 : 2;
    return (Interval){enter, leave, enter_axis, leave == out.x ? 0 : leave == out.y ? 1 : 2};
}

// A blue dome with long bright clouds, whose edges draw the shape of a surface that reflects them.
static inline float3 sky(float3 ray) {
    float up = fmax(ray.z, 0.0f);
    float2 at = ray.xy / (up + 0.35f);
    float cloud = native_sin(2.3f * at.x + 1.5f * native_sin(1.9f * at.y)) *
                  native_sin(2.9f * at.y + 0.8f * at.x + 1.0f);
    return mix((float3)(1.3f, 1.4f, 1.5f), (float3)(0.35f, 0.65f, 1.3f), native_sqrt(up)) +
           3.5f * smoothstep(0.2f, 0.6f, cloud);
}

// The share of the sun that the colliders leave to a point, by percentage-closer filtering (Reeves et al. 1987).
static inline float unshadowed(SunMap map, float3 point) {
    if (!map.shadow_depth) return 1.0f;
    const ShadowView *view = map.shadow_view;
    float depth = row_of(view->to_depth, point), lit = 0.0f, total = 0.0f;
    float2 at = (float2)(row_of(view->to_x, point), row_of(view->to_y, point)) / depth - 0.5f;
    at = fmin(fmax(at, 1.0f), view->side - 2.01f);
    int2 first = convert_int2(at) - 1;
    for (int y = first.y; y < first.y + 4; y++) {
        for (int x = first.x; x < first.x + 4; x++) {
            float weight = (2.0f - fabs(x - at.x)) * (2.0f - fabs(y - at.y));
            lit += map.shadow_depth[y * view->side + x] > depth - 3.0f * view->pixel ? weight : 0.0f;
            total += weight;
        }
    }
    return lit / total;
}

static inline float2 under_sun(const Tank *tank, float3 point) {
    return (float2)(dot(tank->to_u.xyz, point) + tank->to_u.w, dot(tank->to_v.xyz, point) + tank->to_v.w);
}

// The factor on the light of a sunken collider, which is already lit as if it were dry.
static inline float3 caustics_on_collider(const Tank *tank, SunMap map, float3 point) {
    float2 at = under_sun(tank, point);
    float3 passed = native_exp(-0.4f * bilinear(map.thickness, tank->map_size, at) * tank->absorption);
    return passed * (0.25f + 0.55f * bilinear(map.gain, tank->map_size, at));
}

// The sunlight that reaches a point of the tank. All the liquid on the sun's ray is taken to lie in front of it.
static inline float3 sunlight(const Tank *tank, SunMap map, float3 point) {
    float2 at = under_sun(tank, point);
    float thickness = bilinear(map.thickness, tank->map_size, at);
    float sun = unshadowed(map, point);
    if (thickness <= 0.0f) return sun;
    float lost = 0.4f * fmin(thickness * 4.0f / tank->tile, 1.0f);  // reflected or thrown aside
    float3 passed = native_exp(-0.6f * thickness * (tank->absorption + tank->scattering));
    return passed * (1.0f - lost) * bilinear(map.gain, tank->map_size, at) * sun;
}

// `at` is in tiles, and `blur` is a pixel's width in tiles.
static inline float3 tiles(float2 at, float blur, bool wall) {
    float2 corner = floor(at), edge = 0.5f - fabs(at - corner - 0.5f);
    float sharp = fmax(1.0f - 2.0f * blur, 0.0f);
    float grout = clamp((0.022f - fmin(edge.x, edge.y)) / blur + 0.5f, 0.0f, 1.0f) * fmin(0.06f / blur, 1.0f) * sharp;
    uint hash = ((uint)(int)corner.x * 0x9E3779B9u ^ (uint)(int)corner.y * 0x85EBCA6Bu) * 0xC2B2AE35u;
    float tone = (int)(hash >> 24) * (1.0f / 255.0f);
    float3 glaze = mix((float3)(0.78f, 0.81f, 0.82f), (float3)(0.64f, 0.70f, 0.74f), mix(0.33f, tone * tone, sharp));
    // Darker walls set off the spray and the reflections.
    if (wall) return mix(glaze * glaze * (float3)(0.40f, 0.56f, 0.70f), (float3)(0.80f, 0.84f, 0.86f), grout);
    return mix(glaze, (float3)(0.27f, 0.31f, 0.34f), grout);
}

enum { DIRECT, REFLECTED, REFRACTED };

// What a unit ray sees, without the background; the sample's depth is the distance along the ray. `pixel` is the angle
// of one pixel. A reflected ray ends in the sky. Only the walls that face `eye` are drawn. A refracted ray meets the
// others too, which stands in for the mirror image that it would see in a pane.
static inline FilmSample surroundings(const Tank *tank, SunMap map, float3 eye, float3 from, float3 ray, float pixel,
                                      int kind) {
    FilmSample miss = {(float3)(0.0f), 0.0f, FLT_MAX};
    if (kind == REFLECTED) miss = (FilmSample){sky(ray), 1.0f, FLT_MAX};
    if (!tank->is_shown) return miss;
    Interval interval = tank_interval(tank, from, ray);
    float3 normal = axis_vector(interval.leave_axis), point = from + ray * interval.leave;
    normal *= dot(normal, ray) > 0.0f ? -1.0f : 1.0f;
    bool solid = normal.z >= 0.0f && (kind == REFRACTED || dot(eye - point, normal) > 0.0f);
    if (solid && interval.leave > fmax(interval.enter, 0.0f)) {
        float3 from_low = (point - tank->low) / tank->tile, from_high = (tank->high - point) / tank->tile;
        float2 at = interval.leave_axis == 0 ? from_low.yz : interval.leave_axis == 1 ? from_low.xz : from_low.xy;
        float blur = distance(eye, point) * pixel * native_rsqrt(fabs(dot(normal, ray)) + 0.01f) / tank->tile;
        // Less of the sky reaches the corners where the floor and the far walls meet.
        float3 openness = fmin(eye > tank->low ? from_low : (float3)(1e3f),
                               eye < tank->high ? from_high : (float3)(1e3f));
        openness.z = from_low.z;
        openness = 1.0f - 0.4f * (1.0f - fabs(normal)) / (1.0f + 0.9f * fmax(openness, 0.0f));
        float3 light = (float3)(0.30f, 0.35f, 0.42f) * (openness.x * openness.y * openness.z);
        light += (float3)(0.92f, 0.85f, 0.74f) * fmax(dot(normal, tank->sun), 0.0f) * sunlight(tank, map, point);
        return (FilmSample){tiles(at, blur, normal.z == 0.0f) * light, 1.0f, interval.leave};
    }
    float to_ground = (tank->low.z - from.z) / ray.z;
    if (!(ray.z < 0.0f && to_ground > 0.0f)) return miss;
    point = from + ray * to_ground;
    float2 outside = fmax(fmax(tank->low.xy - point.xy, point.xy - tank->high.xy), 0.0f) / tank->tile;
    float falloff = 1.0f / (1.0f + 0.02f * dot(outside, outside));  // the ground fades away from the tank
    float alpha = 0.5f * falloff * falloff;
    return (FilmSample){(float3)(0.10f, 0.125f, 0.16f) * alpha, alpha, to_ground};
}

static inline float3 over_background(const Tank *tank, FilmSample seen) {
    return seen.light + (1.0f - seen.alpha) * tank->background;
}

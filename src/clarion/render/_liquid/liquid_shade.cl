// Shades the smoothed surface of a liquid, in its tank and among the colliders.
#include "liquid_tone.h"  // first, as it sets up the tone mapper
#include "liquid_tank.cl"
#include "whitewater_shade.cl"

#define IOR 1.333f
// One alpha cannot tint what lies behind a clear liquid, so the tint is that which a background of this light would take.
#define UNKNOWN_BACKGROUND 0.3f

typedef struct {
    float3 eye, corner, across, down;  // pixel (x, y) looks along corner + x across + y down, to a depth of 1
    float4 to_x, to_y, to_depth;       // the rows of View.matrix
    int2 size, thickness_size;
    float pixel, per_cell, spacing, gain;
    float whitening, clarity;
    float3 albedo, foam_color;  // of an opaque liquid, and of whitewater
    float2 sunward;             // as in whitewater_at
} Frame;

// The colliders' picture. Its buffers are those of a Layer, and are null if there are none.
typedef struct {
    global const uchar4 *color;
    global const float *depth, *holdout_depth;
} Colliders;

static inline float3 collider_light(Colliders colliders, int index) {
    return clarion_decode_gamma(from_bytes(colliders.color[index]));
}

// The change of depth in a pixel. At an edge it comes from the side that continues this surface.
static inline float slope(float before, float here, float after, float jump) {
    float back = before > 0.0f ? here - before : FLT_MAX, on = after > 0.0f ? after - here : FLT_MAX;
    if (fmax(fabs(back), fabs(on)) < jump) return 0.5f * (back + on);
    float least = fabs(back) < fabs(on) ? back : on;
    return least == FLT_MAX ? 0.0f : least;
}

static inline float3 surface_normal(const Frame *frame, global const float2 *surface, int x, int y, float3 ray) {
    int width = frame->size.x;
    global const float2 *at = surface + y * width + x;
    float depth = at->x, jump = fmax(0.5f * frame->spacing, 3.0f * depth * frame->pixel);
    float dx = slope(x > 0 ? at[-1].x : 0.0f, depth, x + 1 < width ? at[1].x : 0.0f, jump) / depth;
    float dy = slope(y > 0 ? at[-width].x : 0.0f, depth, y + 1 < frame->size.y ? at[width].x : 0.0f, jump) / depth;
    return normalize(cross(frame->down + ray * dy, frame->across + ray * dx));
}

// The light that comes out of the liquid at `point`, by way of the refracted ray.
static inline float3 transmitted(const Frame *frame, const Tank *tank, SunMap map, Colliders colliders, int index,
                                 float3 point, float3 toward, float3 normal, float thickness, float sun) {
    float facing = -dot(toward, normal);
    float3 bent = (toward + normal * (facing - sqrt(IOR * IOR - 1.0f + facing * facing))) / IOR;
    // A thin sheet bends the ray back as it leaves; deep liquid reaches the wall.
    bent = normalize(mix(toward, bent, 0.3f + 0.7f * smoothstep(0.0f, 8.0f * frame->spacing, thickness)));
    FilmSample seen = surroundings(tank, map, frame->eye, point, bent, frame->pixel, REFRACTED);
    if (colliders.color) {
        float depth = row_of(frame->to_depth, point);
        float3 end = point + bent * fmin(fmin(thickness, seen.depth), fmax(colliders.depth[index] - depth, 0.0f));
        float2 at = (float2)(row_of(frame->to_x, end), row_of(frame->to_y, end)) / row_of(frame->to_depth, end);
        int2 pixel = convert_int2(fmin(fmax(at, 0.0f), convert_float2(frame->size - 1)));
        int found = pixel.y * frame->size.x + pixel.x;
        if (colliders.depth[found] < depth) found = index;  // that collider is in front of the liquid
        float3 ray = frame->corner + (found % frame->size.x + 0.5f) * frame->across +
                     (found / frame->size.x + 0.5f) * frame->down;
        float limit = tank->is_shown ? 0.999f * tank_interval(tank, frame->eye, ray).leave : 1e30f;
        if (colliders.depth[found] < limit) {
            seen = (FilmSample){collider_light(colliders, found), 1.0f, fmax(colliders.depth[found] - depth, 0.0f)};
            if (colliders.holdout_depth && colliders.holdout_depth[found] == colliders.depth[found])
                seen.light = 0.0f, seen.alpha = 0.0f;  // it has no surface for caustics to fall on
            else if (map.shadow_depth && tank->is_shown)
                seen.light *= caustics_on_collider(tank, map, frame->eye + ray * colliders.depth[found]);
        }
    }
    float3 clear = native_exp(-tank->absorption * (fmin(thickness, seen.depth) + 2.0f * frame->spacing));
    // Deep liquid glows a little with the light that it scatters.
    float3 glow = native_exp(-tank->absorption * (4.0f * tank->tile + 4.0f * frame->spacing)) * 0.27f;
    return over_background(tank, seen) * clear +
           glow * (1.0f - fmin(clear.x, fmin(clear.y, clear.z))) * (0.7f + 0.5f * sun * dot(normal, tank->sun));
}

// The share of the sky that the surface round a pixel leaves open, which darkens an opaque liquid's creases.
static inline float openness(const Frame *frame, global const float2 *surface, int x, int y) {
    float depth = surface[y * frame->size.x + x].x, reach = 2.0f * frame->spacing, hidden = 0.0f;
    float2 way = (float2)(1.0f, 0.0f);
    for (int tap = 0; tap < 8; tap++, reach *= 1.25f) {
        way = (float2)(-0.737f * way.x - 0.675f * way.y, 0.675f * way.x - 0.737f * way.y);  // by the golden angle
        int2 offset = convert_int2_sat_rte(way * fmin(reach / (depth * frame->pixel), 1e4f));
        int2 a = clamp((int2)(x, y) + offset, (int2)0, frame->size - 1);
        int2 b = clamp((int2)(x, y) - offset, (int2)0, frame->size - 1);
        float2 ends = (float2)(surface[a.y * frame->size.x + a.x].x, surface[b.y * frame->size.x + b.x].x);
        if (ends.x == 0.0f || ends.y == 0.0f) continue;
        float hollow = fmax(depth - 0.5f * (ends.x + ends.y), 0.0f) / reach;  // a slope cancels out
        hidden += hollow * (1.0f - smoothstep(0.4f, 1.3f, hollow));  // what is much nearer is no part of this surface
    }
    return 1.0f - 0.2f * hidden;
}

// The light that a cloudy liquid scatters back, with the share of the refracted ray that it replaces in w.
// `skin` is null unless particles colour the liquid; see liquid_skin.cl.
static inline float4 scattered(const Frame *frame, const Tank *tank, global const float2 *surface,
                               global const uint *skin, int x, int y, float3 normal, float thickness, float sun) {
    if (tank->scattering == 0.0f) return 0.0f;
    float3 albedo = frame->albedo;
    float share = 1.0f - native_exp(-tank->scattering * (thickness + 2.0f * frame->spacing));
    if (skin && (skin += 5 * (size_t)(y * frame->size.x + x))[4]) {
        float4 sums = convert_float4(vload4(0, skin));
        albedo = clarion_decode_gamma(sums.xyz / fmax(sums.w, 1.0f));
        share *= sums.w / skin[4];
    }
    // Light wraps round it, and takes more of its colour on the way to the shaded side.
    float facing = dot(normal, tank->sun), open = openness(frame, surface, x, y);
    float direct = (0.3f + 0.7f * sun) * smoothstep(-0.35f, 1.1f, facing) * open;
    float3 light = (float3)(0.28f, 0.32f, 0.38f) * (0.8f + 0.2f * normal.z) * open;
    light += mix(albedo * (float3)(0.18f, 0.15f, 0.11f), (float3)(0.62f, 0.59f, 0.54f), direct);
    return (float4)(albedo * light, share);
}

static inline float3 liquid(const Frame *frame, const Tank *tank, SunMap map, Colliders colliders, int index,
                            float3 point, float3 toward, float3 normal, float thickness, float spray, float4 cloud,
                            Whitewater whitewater, float sun) {
    float3 light = transmitted(frame, tank, map, colliders, index, point, toward, normal, thickness, sun);
    if (whitewater.sunken > 0.0f) {  // its light has come down through the liquid, and goes back up
        float path = 1.6f * whitewater.sunken_depth * frame->clarity + 0.12f * frame->clarity;
        float3 bubbles = frame->foam_color * whitewater_light(0.6f * sun) * native_exp(-tank->absorption * path);
        light = mix(light, bubbles, 0.85f * whitewater.sunken);
    }
    light = mix(light, cloud.xyz, cloud.w);
    float facing = clamp(-dot(toward, normal), 0.0f, 1.0f), grazing = 1.0f - facing;
    float fresnel = 0.03f + 0.97f * grazing * grazing * grazing * grazing;  // Schlick's, a little broader
    float3 mirrored = toward + 2.0f * facing * normal;
    // The walls would hide the sky, and leave the surface dull, so both show.
    FilmSample seen = surroundings(tank, map, frame->eye, point, mirrored, frame->pixel, REFLECTED);
    float3 mirror = over_background(tank, seen);
    light = mix(light, mix(mirror, sky(mirrored), 0.6f * smoothstep(-0.1f, 0.2f, mirrored.z)), fresnel);
    float off_sun = 1.0f - dot(mirrored, tank->sun);
    float highlight = 3.0f * native_exp(-350.0f * off_sun) + 0.1f * native_exp(-25.0f * off_sun);
    light += (float3)(1.0f, 0.95f, 0.85f) * highlight * sun;
    float3 white = (float3)(0.72f, 0.82f, 0.9f) + 0.4f * fmax(dot(normal, tank->sun), 0.0f);
    return mix(light, white, 0.7f * spray * frame->whitening * (1.0f - cloud.w));
}

// What `surroundings` gives for a pixel, with four rays where it is on an edge of the tank.
static inline FilmSample scenery(const Frame *frame, const Tank *tank, SunMap map, float3 ray) {
    int samples = 1;
    if (tank->is_shown) {
        Interval interval = tank_interval(tank, frame->eye, ray);
        float3 point = frame->eye + ray * interval.leave, gap = min(fabs(point - tank->low), fabs(point - tank->high));
        float near = 2.0f * interval.leave * frame->pixel;
        if ((gap.x < near) + (gap.y < near) + (gap.z < near) > 1) samples = 4;
    }
    FilmSample total = {(float3)(0.0f), 0.0f, FLT_MAX};
    float weight = samples > 1 ? 0.25f : 1.0f;
    float2 offset = samples > 1 ? (float2)(0.375f, 0.125f) : (float2)(0.0f);
    for (int i = 0; i < samples; i++, offset = (float2)(-offset.y, offset.x)) {
        float3 toward = normalize(ray + offset.x * frame->across + offset.y * frame->down);
        FilmSample seen = surroundings(tank, map, frame->eye, frame->eye, toward, frame->pixel, DIRECT);
        total.light += seen.light * weight;
        total.alpha += seen.alpha * weight;
        total.depth = fmin(total.depth, seen.depth);
    }
    return total;
}

// The dyes are null unless particles colour the liquid. A dye's share of the thickness, times `per_dye`, is absorption.
// `see_through` is null unless there is a gas; see _volume/composite.cl.
kernel void shade(Frame frame, Tank tank, global const float2 *surface, global const float *thickness,
                  global const float *dye_red, global const float *dye_green, global const float *dye_blue, float per_dye,
                  global const float *sun_thickness, global const float *sun_gain, global const uchar4 *collider_color,
                  global const float *collider_depth, global const float *holdout_depth, global const float *front_depth,
                  global const uint4 *whitewater_layers, global float4 *unmapped,
                  global const uint *skin, global const float *shadow_depth, ShadowView shadow_view,
                  global const uchar4 *glass_color, global const float *glass_depth, global float4 *see_through,
                  FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * frame.size.x + x;
    if (x >= frame.size.x || y >= frame.size.y) return;
    SunMap map = {sun_thickness, sun_gain, shadow_depth, &shadow_view};
    Colliders colliders = {collider_color, collider_depth, holdout_depth};
    float2 at = (float2)(x + 0.5f, y + 0.5f), here = surface[index];
    float3 ray = frame.corner + at.x * frame.across + at.y * frame.down, toward = normalize(ray);
    float collider = collider_color ? collider_depth[index] : FLT_MAX, depth = here.x;

    // The balls stick out of the tank. Cutting them off makes the liquid flat, as if against glass.
    Interval interval = {-FLT_MAX, FLT_MAX, 0, 0};
    if (tank.tile > 0.0f) interval = tank_interval(&tank, frame.eye, ray);
    float cover = 0.0f, path_length = 0.0f;
    if (depth > 0.0f && fmax(depth, interval.enter) < fmin(collider, interval.leave)) {
        path_length = bilinear(thickness, frame.thickness_size, at * frame.per_cell);
        int wet = 0;  // neighbours, which soften the outline
        for (int i = 0; i < 9; i++) {
            int column = clamp(x + i % 3 - 1, 0, frame.size.x - 1), row = clamp(y + i / 3 - 1, 0, frame.size.y - 1);
            wet += surface[row * frame.size.x + column].x > 0.0f;
        }
        cover = wet == 9 ? 1.0f : fmax((wet - 3) / 6.0f, 0.3f);
    }

    Whitewater whitewater = whitewater_at(whitewater_layers, frame.size, x, y, frame.sunward);
    float foam_sun = 0.8f;
    float3 clear = 0.0f;
    FilmSample sample = EMPTY_SAMPLE;
    bool shows_collider = false;
    if (cover < 1.0f) {
        FilmSample seen = scenery(&frame, &tank, map, ray);
        seen.depth /= length(ray);
        if (front_depth) collider = fmin(collider, front_depth[index]);
        shows_collider = collider < 0.999f * seen.depth && collider < 1e30f;
        if (!shows_collider) sample = seen;
    }
    if (cover > 0.0f) {
        float3 normal = surface_normal(&frame, surface, x, y, ray), pane = axis_vector(interval.enter_axis);
        float approach = dot(pane, ray);
        if (interval.enter > 0.0f) {
            float gap = (depth - interval.enter) * fabs(approach) / frame.spacing;
            normal = normalize(mix(-sign(approach) * pane, normal, smoothstep(0.1f, 0.5f, gap)));
            depth = fmax(depth, interval.enter);
        }
        float3 point = frame.eye + ray * depth;
        if (dye_red && path_length > 0.0f) {
            float2 cell = at * frame.per_cell;
            float3 dye = (float3)(bilinear(dye_red, frame.thickness_size, cell),
                                  bilinear(dye_green, frame.thickness_size, cell),
                                  bilinear(dye_blue, frame.thickness_size, cell));
            tank.absorption = dye * (per_dye / path_length);
        }
        float sun = unshadowed(map, point);
        float4 cloud = scattered(&frame, &tank, surface, skin, x, y, normal, path_length, sun);
#define LIQUID_LIGHT \
    liquid(&frame, &tank, map, colliders, index, point, toward, normal, path_length, here.y, cloud, whitewater, sun)
        if (FILM_TRANSPARENT) tank.background = 0.0f;
        float3 wet = LIQUID_LIGHT;
        float hidden = 1.0f;
        if (FILM_TRANSPARENT) {  // What a white background would add is what the liquid lets through.
            tank.background = 1.0f;
            float3 through = LIQUID_LIGHT - wet;
            hidden -= fmin(through.x, fmin(through.y, through.z));
            wet += (through - (1.0f - hidden)) * UNKNOWN_BACKGROUND;
        }
        sample = sample_over((FilmSample){wet * cover, hidden * cover, depth}, sample);
        if (see_through)
            clear = native_exp(-tank.absorption * (path_length + 2.0f * frame.spacing)) * (0.9f - 0.9f * cloud.w);
        foam_sun = sun * smoothstep(-0.3f, 1.0f, dot(normal, tank.sun));
    }
    float white = 1.0f - (1.0f - whitewater.foam) * (1.0f - whitewater.spray);
    if (white > 0.0f) {
        float3 light = whitewater_light(whitewater.sunlit * mix(foam_sun, 1.0f, whitewater.spray / white));
        float nearest = fmin(film_stored_depth(FILM, index), shows_collider ? collider : sample.depth);
        sample = sample_over((FilmSample){frame.foam_color * light * white, white, nearest}, sample);
    }
    if (see_through) see_through[index] = (float4)(clear * (1.0f - white), tank.is_shown ? interval.leave : FLT_MAX);
    Film film = FILM;
    film.gain = frame.gain;
    if (!shows_collider && sample.alpha > 0.0f) film.backdrop_color = 0;  // against nothing, its soft edge is kept
    if (glass_color && glass_depth[index] < fmin(sample.depth + 2.0f * frame.spacing, 1e30f)) {
        float4 pane = convert_float4(glass_color[index]) * (1.0f / 255);  // the picture behind has it already
        float3 own = native_sqrt(fmax(sample.light, 0.0f) * sample.alpha);
        float3 tinted = pane.xyz * sample.alpha + (1.0f - pane.w) * own;
        sample.light = clarion_decode_gamma(tinted) / fmax(sample.alpha, 1e-6f);
        shows_collider = true;
    }
    float3 behind = shows_collider ? collider_light(colliders, index) : tank.background;
    film_write(film, index, sample, behind);
    if (unmapped) unmapped[index] = (float4)((sample.light + (1.0f - sample.alpha) * behind) * frame.gain, 0.0f);
}

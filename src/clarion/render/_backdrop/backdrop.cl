// Ray casts the colliders. backdrop.py defines MESHES, HOLDOUTS, GLASS, and EACH_MESH(DO) as DO(0) DO(1) and so on.
// With DAYLIT, the camera's `daylight` replaces the fixed light, and a level plane is solid ground.
// With SURVEY, it also records what a gas needs in order to light them.
#include "../_film/film.cl"
#include "backdrop_shapes.cl"
#include "daylight.cl"
#include "depth_bias.cl"
#include "glass.cl"
#include "lighting.cl"

// A plane is faint, so that it does not distract from the particles.
#define PLANE_OPACITY 0.24f
#define LEVEL 0.7f  // the least z of the ground's normal, as in backdrop.py
// In bytes of colour or alpha: pixels that differ more from a neighbour are on an edge.
#define EDGE_CONTRAST 10

typedef struct {
    float3 eye, corner, across, down;  // pixel (x, y) looks along corner + x across + y down, to a depth of 1
    float3 target, background;
    float span;   // from the eye to the target
    float pixel;  // its width at a depth of 1
#if DAYLIT
    Daylight daylight;
#endif
} CameraRays;

#if DAYLIT
#define SUN_OF(camera) ((camera)->daylight.sun)
#else
#define SUN_OF(camera) SUN
#endif

// How much of a pixel lies on the lines of a unit grid. `blur` is the pixel's extent along each axis.
static inline float on_lines(float2 at, float2 blur) {
    float2 cover = fmax(1.0f - fabs(at - rint(at)) / blur, 0.0f) * fmax(1.0f - 4.0f * blur, 0.0f);
    return fmax(cover.x, cover.y);
}

// Lines are a power of ten apart, and the finer ones fade as the camera draws back.
static inline float grid(global const Shape *plane, const CameraRays *camera, float3 ray, float depth) {
    float3 along = local_vector(plane, ray);
    float3 across = local_vector(plane, camera->across), down = local_vector(plane, camera->down);
    float2 at = local_point(plane, camera->eye).xy + along.xy * depth;
    float2 blur = depth * (fabs(across.xy - along.xy * (across.z / along.z)) +
                           fabs(down.xy - along.xy * (down.z / along.z)));
    float level = native_log10(camera->span * 0.25f), fine = native_exp10(-floor(level));
    blur = blur * fine + 1e-6f;
    return fmax(on_lines(at * fine, blur) * (1.0f - level + floor(level)), on_lines(at * fine * 0.1f, blur * 0.1f));
}

// Display-encoded colour, premultiplied by the alpha in w. `sunlit` gets the share of the sun on the surface.
// With SURVEY, the surface is added to `surveyed`.
static inline float4 shade(const World *world, const CameraRays *camera, float3 ray, Hit hit, float *sunlit,
                           float8 *surveyed) {
    global const Shape *shape = hit.shape;
    if (HOLDOUTS && shape->holdout) return (float4)(0.0f);
    float3 point = camera->eye + ray * hit.depth, toward = -normalize(ray), normal = hit.smooth;
    float opacity = 1.0f;
    bool is_ground = DAYLIT && shape->kind == PLANE && normal.z > LEVEL;
    if (shape->kind == PLANE) {
        float2 away = local_vector(shape, point - camera->target).xy / camera->span;
        opacity = PLANE_OPACITY * native_exp(-2.2f * dot(away, away));
        if (is_ground) opacity = 1.0f - smoothstep(0.3f, 1.0f, 1.0f - native_exp(-1.3f * length(away)));
        if (opacity < (SURVEY ? 1e-5f : 0.002f)) return (float4)(0.0f);  // a gas's film blends linear light
    }
    float3 to_sun = SUN_OF(camera);
    float sun = fmax(dot(normal, to_sun), 0.0f);
    // The ray starts well clear of the surface, or a coarse mesh would shadow itself in facets.
    float clearance = is_ground ? 0.1f : 2.0f;  // in pixels
    if (sun > 0.0f && shadowed(world, point + hit.normal * (clearance * hit.depth * camera->pixel), to_sun))
        sun = 0.0f;
    *sunlit = sun * (is_ground ? opacity : 1.0f);
    if (SURVEY) *surveyed += (float8)(clarion_decode_gamma(hit.color), sun, normal, 1.0f) * opacity;
    float facing = fabs(dot(normal, toward));
#if DAYLIT
    float3 light = daylight_ambient(&camera->daylight, normal) + camera->daylight.sunlight * sun;
    float3 color = daylight_shown(clarion_decode_gamma(hit.color) * light);
#else
    float3 color = hit.color * diffuse_gain(normal, toward, sun);
#endif
    if (shape->kind == PLANE) {
        if (!is_ground) color += copysign(0.25f, 0.5f - camera->background.y) * grid(shape, camera, ray, hit.depth);
        return (float4)(color, 1.0f) * opacity;
    }
    float shine = highlight(normal, normalize(to_sun + toward)), rim = (1.0f - facing) * (1.0f - facing);
#if SURVEY  // a fire is often seen by night
    float strength = native_sqrt(fmin(brightest(camera->daylight.sunlight), 1.0f));
    shine *= strength, rim *= strength;
#endif
    return (float4)(color + 0.22f * shine * sun + 0.07f * rim * rim, 1.0f);
}

// The pixels that a surface has moved by since the last frame, to come to `place`.
static inline float2 screen_velocity(global const Shape *shape, float3 point, float2 place) {
    float4 whole = (float4)(point, 1.0f);
    float3 then = (float3)(dot(shape->earlier[0], whole), dot(shape->earlier[1], whole), dot(shape->earlier[2], whole));
    return then.z > 0.0f ? place - then.xy / then.z : (float2)(0.0f);
}

// Less than a level either way, in the pattern of Roberts's R2 sequence. Without it the ground would fade in bands.
static inline float dither(int x, int y) { return (int)(x * 0xC13FA9A9u + y * 0x91E10DA5u) * (0x1p-32f / 255); }

static inline bool on_edge(global const uchar4 *aliased, int2 size, int x, int y) {
    uchar4 here = aliased[y * size.x + x];
    uchar4 left = aliased[y * size.x + max(x - 1, 0)], right = aliased[y * size.x + min(x + 1, size.x - 1)];
    uchar4 above = aliased[max(y - 1, 0) * size.x + x], below = aliased[min(y + 1, size.y - 1) * size.x + x];
    uchar4 most = max(abs_diff(here, left), abs_diff(here, right));
    most = max(most, max(abs_diff(here, above), abs_diff(here, below)));
    return max(most.x, max(most.y, most.z)) > EDGE_CONTRAST || (FILM_LINEAR && most.w > EDGE_CONTRAST);
}

constant float2 EDGE_SAMPLES[4] = {
    (float2)(0.375f, 0.125f), (float2)(0.875f, 0.375f), (float2)(0.625f, 0.875f), (float2)(0.125f, 0.625f)};

#define MESH_PARAMETERS(i)                                                                            \
    , global const float4 *nodes##i, global const float4 *triangles##i, global const uint *corners##i, \
        global const int *normal_tensors##i
#define KEEP_MESH(i) world.meshes[i] = (MeshBuffers){nodes##i, triangles##i, corners##i, normal_tensors##i};

#if SURVEY
#include "../_volume/survey.cl"
#else
#define SURVEY_PARAMETERS
#define on_step(depth, size, x, y) false
#endif

// Intel's CPU runtime mixes up the pixels' rays if it vectorises the kernel with glass.
#if GLASS
#include <clarion/quirks.h>
#define PAINT_ATTRIBUTES CLARION_ALREADY_VECTORISED
#else
#define PAINT_ATTRIBUTES
#endif

// Runs twice: one ray a pixel fills `aliased` and the depths, and then `antialiasing` casts four more at each edge.
PAINT_ATTRIBUTES
kernel void paint(global const Shape *shapes, int count, CameraRays camera, int2 size, int antialiasing,
                  global uchar4 *aliased, global float *depth, global float *cutoff, global float *holdout_depth,
                  global uchar4 *glass_color, global float *glass_depth, global float *sunlit,
                  FILM_PARAMETERS SURVEY_PARAMETERS EACH_MESH(MESH_PARAMETERS)) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    if (antialiasing && !on_edge(aliased, size, x, y) && !on_step(depth, size, x, y)) {
        picture[index] = FILM_LINEAR ? (uchar4)(aliased[index].xyz, 255) : aliased[index];
        return;
    }
    World world;
    world.shapes = shapes;
    world.count = count;
    EACH_MESH(KEEP_MESH)

    int samples = antialiasing ? 4 : 1;
    float4 total = 0.0f;
    float nearest = FLT_MAX, all_sun = 0.0f, depths[4];
    float8 surveyed = 0.0f;
    for (int i = 0; i < samples; i++) {
        float2 within = antialiasing ? EDGE_SAMPLES[i] : (float2)(0.5f);
        float3 ray = camera.corner + (x + within.x) * camera.across + (y + within.y) * camera.down;
        Hit hit = closest_hit(&world, camera.eye, ray, false);
        Pane front = {(float4)(0.0f), FLT_MAX, 0};
        float4 glass = GLASS ? glass_before(&world, camera.eye, ray, hit.depth, SUN_OF(&camera), &front) : 0.0f;
        if (GLASS) total += glass;
        float sun = 0.0f;
        if (hit.shape) total += shade(&world, &camera, ray, hit, &sun, &surveyed) * (1.0f - glass.w);
        all_sun += sun;
        if (SURVEY) depths[i] = hit.depth;
        if (FILM_LINEAR && (!antialiasing || (depth[index] == FLT_MAX && hit.depth < nearest))) {
            float2 place = (float2)(x, y) + within;
            global const Shape *moving = hit.shape ? hit.shape : front.shape;
            float3 point = camera.eye + ray * (hit.shape ? hit.depth : front.depth);
            FILM.velocity[index] = moving ? screen_velocity(moving, point, place) : (float2)(0.0f);
        }
        nearest = fmin(nearest, hit.shape ? hit.depth : front.depth);
        if (antialiasing) continue;
        if (GLASS) glass_color[index] = convert_uchar4_sat(to_levels(front.color)), glass_depth[index] = front.depth;
        depth[index] = hit.depth;
        float bias = 0.0f;
        if (hit.shape)
            bias = depth_bias(camera.eye, camera.across, camera.down, camera.pixel, ray, hit.depth, hit.normal);
        cutoff[index] = hit.depth + bias;
        if (HOLDOUTS) holdout_depth[index] = hit.shape && hit.shape->holdout ? hit.depth : 0.0f;
    }
    if (DAYLIT) sunlit[index] = all_sun / samples;
    if (FILM_LINEAR && depth[index] < FLT_MAX) nearest = depth[index];  // the centre's, unless its ray missed
#if SURVEY
    survey_store(surveyed, depths, samples, index, surfaces, edges);
#endif
    if (DAYLIT && !SURVEY) total.xyz += dither(x, y) * fmin(total.w, 1.0f);
    Film film = FILM;
    if (!antialiasing) film.picture = aliased;
    film_write_encoded(film, index, total * (antialiasing ? 0.25f : 1.0f), nearest, camera.background);
    if (FILM_LINEAR && !antialiasing) aliased[index].w = convert_uchar_sat(255.0f * total.w);
}

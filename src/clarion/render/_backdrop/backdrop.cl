// Paints the colliders. _backdrop.py defines MESHES, and EACH_MESH(DO) as DO(0) DO(1) and so on.
#include "backdrop_shapes.cl"

#define SUN ((float3)(-0.36f, -0.40f, 0.843f))
// How much of a plane's own colour shows against the background. A quiet floor leaves the stage to the particles.
#define PLANE_STRENGTH 0.24f
// In bytes of colour: pixels that differ more from a neighbour are on an edge.
#define EDGE_CONTRAST 10

typedef struct {
    float3 eye, corner, across, down;  // pixel (x, y) looks along corner + x across + y down, to a depth of 1
    float3 target, background;
    float span;   // from the eye to the target
    float pixel;  // its width at a depth of 1
} Lens;

// How much of a pixel lies on the lines of a unit grid. `blur` is the pixel's extent along each axis.
static inline float on_lines(float2 at, float2 blur) {
    float2 cover = fmax(1.0f - fabs(at - rint(at)) / blur, 0.0f) * fmax(1.0f - 4.0f * blur, 0.0f);
    return fmax(cover.x, cover.y);
}

// Lines are a power of ten apart, and the finer ones fade as the camera draws back.
static inline float grid(global const Shape *plane, const Lens *lens, float3 ray, float depth) {
    float3 own = turned(plane, ray), across = turned(plane, lens->across), down = turned(plane, lens->down);
    float2 at = moved(plane, lens->eye).xy + own.xy * depth;
    float2 blur = depth * (fabs(across.xy - own.xy * (across.z / own.z)) + fabs(down.xy - own.xy * (down.z / own.z)));
    float level = native_log10(lens->span * 0.25f), fine = native_exp10(-floor(level));
    blur = blur * fine + 1e-6f;
    return fmax(on_lines(at * fine, blur) * (1.0f - level + floor(level)), on_lines(at * fine * 0.1f, blur * 0.1f));
}

static inline float3 shade(const World *world, const Lens *lens, float3 ray, Sight sight) {
    global const Shape *shape = sight.shape;
    float3 point = lens->eye + ray * sight.depth, toward = -normalize(ray), normal = sight.smooth;
    float presence = 1.0f;
    if (shape->kind == PLANE) {
        float2 away = turned(shape, point - lens->target).xy / lens->span;
        presence = PLANE_STRENGTH * native_exp(-2.2f * dot(away, away));
        if (presence < 0.002f) return lens->background;
    }
    float sun = fmax(dot(normal, SUN), 0.0f);
    // The ray starts well clear of the surface, or a coarse mesh would shadow itself in facets.
    if (sun > 0.0f && shadowed(world, point + sight.normal * (2.0f * sight.depth * lens->pixel), SUN)) sun = 0.0f;
    float facing = fabs(dot(normal, toward));
    float3 color = shape->color * native_sqrt(0.12f + 0.08f * normal.z + 0.16f * facing + 0.64f * sun);
    if (shape->kind == PLANE) {
        color += copysign(0.25f, 0.5f - lens->background.y) * grid(shape, lens, ray, sight.depth);
        return lens->background + (color - lens->background) * presence;
    }
    float shine = fmax(dot(normal, normalize(SUN + toward)), 0.0f), rim = (1.0f - facing) * (1.0f - facing);
    for (int i = 0; i < 6; i++) shine *= shine;
    return color + 0.22f * shine * sun + 0.07f * rim * rim;
}

// A particle on the surface may be anywhere in the pixel, and so deeper than the surface is at its centre.
static inline float slack(const Lens *lens, float3 ray, Sight sight) {
    float slope = (fabs(dot(sight.normal, lens->across)) + fabs(dot(sight.normal, lens->down))) /
                  fmax(fabs(dot(sight.normal, ray)), 0.01f);
    return sight.depth * (0.75f * slope + 0.5f * lens->pixel) + 4e-6f * length(lens->eye);
}

static inline bool on_edge(global const uchar4 *rough, int2 size, int x, int y) {
    uchar4 here = rough[y * size.x + x];
    uchar4 left = rough[y * size.x + max(x - 1, 0)], right = rough[y * size.x + min(x + 1, size.x - 1)];
    uchar4 above = rough[max(y - 1, 0) * size.x + x], below = rough[min(y + 1, size.y - 1) * size.x + x];
    uchar4 most = max(abs_diff(here, left), abs_diff(here, right));
    most = max(most, max(abs_diff(here, above), abs_diff(here, below)));
    return max(most.x, max(most.y, most.z)) > EDGE_CONTRAST;
}

constant float2 EDGE_SAMPLES[4] = {
    (float2)(0.375f, 0.125f), (float2)(0.875f, 0.375f), (float2)(0.625f, 0.875f), (float2)(0.125f, 0.625f)};

#define MESH_PARAMETERS(i)                                                                            \
    , global const float4 *nodes##i, global const float4 *triangles##i, global const uint *corners##i, \
        global const int *facings##i
#define KEEP_MESH(i) world.meshes[i] = (Surface){nodes##i, triangles##i, corners##i, facings##i};

// Runs twice: one ray a pixel fills `rough` and the depths, and then `smoothing` casts four more at each edge.
kernel void paint(global const Shape *shapes, int count, Lens lens, int2 size, int smoothing, global uchar4 *rough,
                  global uchar4 *color, global float *depth, global float *cutoff EACH_MESH(MESH_PARAMETERS)) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    if (smoothing && !on_edge(rough, size, x, y)) {
        color[index] = rough[index];
        return;
    }
    World world;
    world.shapes = shapes;
    world.count = count;
    EACH_MESH(KEEP_MESH)

    int samples = smoothing ? 4 : 1;
    float3 total = 0.0f;
    for (int i = 0; i < samples; i++) {
        float2 within = smoothing ? EDGE_SAMPLES[i] : (float2)(0.5f);
        float3 ray = lens.corner + (x + within.x) * lens.across + (y + within.y) * lens.down;
        Sight sight = look(&world, lens.eye, ray);
        total += sight.shape ? shade(&world, &lens, ray, sight) : lens.background;
        if (smoothing) continue;
        depth[index] = sight.depth;
        cutoff[index] = sight.shape ? sight.depth + slack(&lens, ray, sight) : sight.depth;
    }
    (smoothing ? color : rough)[index] = convert_uchar4_sat((float4)(total * (255.0f / samples) + 0.5f, 255.0f));
}

// The visitor that draws one particle as a dart along its velocity: two beating wings and a keel. It is opaque.
#include "../_blur/shutter.cl"
#include "accumulation.cl"

// As in splat.cl. splat_length is that of a dart of size 0, in metres; if it is 0 too, splat_radii.x decides.
#define VISIT_PARAMETERS                                                                                  \
    global ulong *splat_accum, int2 splat_size, float4 splat_x, float4 splat_y, float4 splat_z,            \
    float3 splat_radii, float splat_length, uint splat_plane, int splat_pass, global const float *splat_cutoff \
    SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS \
    splat_accum, splat_size, splat_x, splat_y, splat_z, splat_radii, splat_length, splat_plane, splat_pass, \
    splat_cutoff SHUTTER_ARGUMENTS

#define DART_LAMP ((float3)(-0.35f, -0.45f, 0.82f))
#define DART_SMALLEST 1.5f  // pixels from the middle to the nose, below which it is one pixel

typedef struct {
    global ulong *accum;
    global const float *cutoff;
    int2 size;
    int pass;
} DartTarget;

// Column, row and 1 / depth, which are all linear across a triangle.
static inline float3 dart_project(float3 at, float4 x, float4 y, float4 z) {
    float inverse_depth = native_recip(dot(z.xyz, at) + z.w);
    return (float3)(dot(x.xyz, at) + x.w, dot(y.xyz, at) + y.w, 1.0f) * inverse_depth;
}

static inline void dart_plot(DartTarget target, int column, int row, float inverse_depth, float3 color) {
    uint index = row * target.size.x + column;
    if (SPLAT_BACKDROP && inverse_depth * target.cutoff[index] < 1.0f) return;
    accum_keep_nearest(target.accum + index, inverse_depth, accum_pack_color(fmin(color, 1.0f)), target.pass);
}

static inline float dart_cross(float2 u, float2 v) { return u.x * v.y - u.y * v.x; }

// The tip is darker than the spine, which sets a dart apart from those behind it.
static inline void dart_face(DartTarget target, float3 nose, float3 tail, float3 tip, float3 color) {
    float area = dart_cross(tail.xy - nose.xy, tip.xy - nose.xy);
    if (!(fabs(area) > 1e-3f)) return;
    float per_area = native_recip(area);
    int2 first = max(convert_int2(fmin(fmin(nose.xy, tail.xy), tip.xy) + 0.5f), 0);
    int2 end = min(convert_int2(fmax(fmax(nose.xy, tail.xy), tip.xy) + 0.5f), target.size);
    for (int row = first.y; row < end.y; row++) {
        for (int column = first.x; column < end.x; column++) {
            float2 at = (float2)(column + 0.5f, row + 0.5f) - nose.xy;
            float back = dart_cross(at, tip.xy - nose.xy) * per_area;
            float out = dart_cross(tail.xy - nose.xy, at) * per_area;
            if (back < 0.0f || out < 0.0f || back + out > 1.0f) continue;
            float inverse_depth = nose.z + back * (tail.z - nose.z) + out * (tip.z - nose.z);
            dart_plot(target, column, row, inverse_depth, color * (1.15f - 0.1f * back - 0.3f * out));
        }
    }
}

static inline float dart_light(float3 normal) { return 0.5f + 0.6f * fabs(dot(normal, DART_LAMP)); }

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    float3 middle = dart_project(p.position, splat_x, splat_y, splat_z);
    float4 color = fmin(fmax(p.color, 0.0f), 1.0f);
    if (!(middle.z > 0.0f && color.w > 0.0f)) return;
    float wanted = p.size > 0.0f ? p.size : splat_length, scale = splat_radii.z * middle.z;
    float radius = fmin(wanted > 0.0f ? wanted * scale : 3.0f * splat_radii.x, splat_radii.y);
    // In metres. The limit keeps every corner well in front of the camera.
    float half_length = fmin(native_divide(0.5f * radius, scale), native_divide(0.3f, middle.z));
    float margin = 4.0f * radius;
    float width = splat_size.x, height = splat_size.y;
    if (!(middle.x > -margin && middle.x < width + margin && middle.y > -margin && middle.y < height + margin)) return;

    float3 ahead = dot(p.velocity, p.velocity) > 1e-30f ? fast_normalize(p.velocity) : (float3)(1, 0, 0);
    float3 left = dot(ahead.xy, ahead.xy) > 1e-12f ? fast_normalize((float3)(-ahead.y, ahead.x, 0)) : (float3)(0, 1, 0);
    float3 up = cross(ahead, left);
    DartTarget target = {splat_accum + splat_plane, splat_cutoff, splat_size, splat_pass};
    // The middle pixel is always drawn, so that a dart seen edge on does not vanish.
    if (middle.x >= 0.0f && middle.x < width && middle.y >= 0.0f && middle.y < height)
        dart_plot(target, (int)middle.x, (int)middle.y, middle.z, color.xyz * dart_light(up));
    if (radius < DART_SMALLEST) return;

    float phase = (float)((uint)p.id * 0x9E3779B9u >> 16) * 0x1p-16f;
    float beats = p.age * (2.0f + phase) + 7.0f * phase;
    float lift = 0.2f + 0.45f * native_sin(2.0f * M_PI_F * (beats - floor(beats)));
    float spread = native_sqrt(1.0f - lift * lift);
    float3 nose = dart_project(p.position + ahead * half_length, splat_x, splat_y, splat_z);
    float3 tail = dart_project(p.position - ahead * (0.4f * half_length), splat_x, splat_y, splat_z);
#pragma unroll 1
    for (int side = -1; side <= 1; side++) {  // the keel is 0
        float3 out = side ? left * (side * spread) + up * lift : -up;
        float3 corner = p.position + (side ? 0.75f * out - ahead : 0.3f * out - 0.5f * ahead) * half_length;
        float3 tip = dart_project(corner, splat_x, splat_y, splat_z);
        dart_face(target, nose, tail, tip, color.xyz * dart_light(cross(ahead, out)));
    }
}

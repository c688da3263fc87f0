// The visitor that gives pixels their particle's velocity. It needs only the finished depth, so it serves every mode:
// each pixel goes to the particle that best explains the point that it shows.
//
// A key is laid out as an opaque pixel of accumulation.cl, with the fit for 1 / depth, and two halves for colour.
#include "../_splat/accumulation.cl"
#include "reprojection.cl"

// claim_x, claim_y and claim_z are the rows of View.matrix. claim_radii, claim_sweep (the streak and the shutter),
// claim_lens and claim_is_flat are the fields of reach.py's Reach.
#define VISIT_PARAMETERS                                                                                        \
    global ulong *claim_keys, global const float *claim_depth, int2 claim_size, float4 claim_x, float4 claim_y, \
    float4 claim_z, float claim_focal, float4 claim_radii, float2 claim_sweep, float2 claim_lens,               \
    int claim_is_flat, float claim_seconds, int claim_pass, REPROJECTION_PARAMETERS
#define VISIT_ARGUMENTS                                                                                    \
    claim_keys, claim_depth, claim_size, claim_x, claim_y, claim_z, claim_focal, claim_radii, claim_sweep, \
    claim_lens, claim_is_flat, claim_seconds, claim_pass, REPROJECTION_ARGUMENTS

#define CLAIM_MOST_DISCS 512.0f  // along one streak

static inline float3 claim_project(float3 vector, float w, VISIT_PARAMETERS) {
    float4 whole = (float4)(vector, w);
    return (float3)(dot(claim_x, whole), dot(claim_y, whole), dot(claim_z, whole));
}

// In pixels, of a particle of this size at this depth.
static inline float claim_radius(float size, float depth, VISIT_PARAMETERS) {
    float metres = size * claim_radii.z > 0.0f ? size * claim_radii.z : claim_radii.y;
    float sharp = metres > 0.0f ? metres * claim_focal / depth : claim_radii.x;
    return fmin(sharp + claim_lens.x * fabs(1.0f / depth - claim_lens.y), claim_radii.w);
}

// `center` is projected, and `step` is as in reprojection.cl.
static inline void claim_disc(float3 center, float size, float3 step, VISIT_PARAMETERS) {
    float2 at = center.xy / center.z;
    float radius = claim_radius(size, center.z, VISIT_ARGUMENTS), reach = radius + 1.0f;
    if (!(center.z > 0.0f && all(at > -reach) && all(at < convert_float2(claim_size) + reach))) return;
    int2 first = max(convert_int2(at - reach + 0.5f), (int2)(0));
    int2 end = min(convert_int2(at + reach + 0.5f), claim_size);
    bool is_flat = claim_is_flat || radius < 0.75f;
    for (int row = first.y; row < end.y; row++) {
        for (int column = first.x; column < end.x; column++) {
            uint index = row * claim_size.x + column;
            float depth = claim_depth[index], aside = fast_length((float2)(column + 0.5f, row + 0.5f) - at);
            float behind = fabs(depth - center.z) * claim_focal / center.z;  // in pixels, like `aside`
            float distance = native_sqrt(aside * aside + behind * behind);
            if (!(distance <= reach)) continue;
            // A flat particle gives its pixels its own depth. A point on a ball is outside every other ball.
            float misfit = is_flat ? behind + 1e-3f * aside : distance / radius;
            ushort halves[2];
            vstore_half2(pixel_velocity(column, row, depth, step, REPROJECTION_ARGUMENTS), 0, (half *)halves);
            accum_keep_nearest(claim_keys + index, 1.0f / (misfit + 1e-6f), upsample(halves[1], halves[0]), claim_pass);
        }
    }
}

// A streak or a blurred particle is a row of discs.
static inline void visit(Particle p, VISIT_PARAMETERS) {
    if (!(p.color.w > 0.0f)) return;
    float3 head = claim_project(p.position, 1.0f, VISIT_ARGUMENTS);
    float3 rate = claim_project(p.velocity, 0.0f, VISIT_ARGUMENTS), step = rate * claim_seconds;
    float3 line = 0.0f;
    int gaps = 0;
    if (claim_sweep.x > 0.0f || claim_sweep.y > 0.0f) {
        float3 blur = change_to_last_frame(head, step, REPROJECTION_ARGUMENTS) * claim_sweep.y;
        head -= 0.5f * blur;
        line = blur - rate * fmin(p.age, claim_sweep.x);
        float3 tail = head + line;
        float length = head.z > 0.0f && tail.z > 0.0f ? fast_distance(head.xy / head.z, tail.xy / tail.z) : INFINITY;
        length += fabs(line.z * claim_focal / head.z);
        float spacing = fmax(0.5f * claim_radius(p.size, head.z, VISIT_ARGUMENTS), 1.0f);
        gaps = fmin(ceil(length / spacing), CLAIM_MOST_DISCS);
    }
#pragma unroll 1
    for (int k = 0; k <= gaps; k++) claim_disc(head + line * ((float)k / max(gaps, 1)), p.size, step, VISIT_ARGUMENTS);
}

// Hands the rows of a user's buffers to one of the splatter's visitors, as a system would its particles.
// A row of `positions` has POSITION_FLOATS numbers, and so on. COLOR_FLOATS is 0 for four bytes.
#include <clarion/random.h>

static inline float4 user_color(global const void *colors, size_t row) {
    if (!colors) return 1.0f;
    if (!COLOR_FLOATS) return convert_float4(vload4(row, (global const uchar *)colors)) * (1.0f / 255);
    global const float *color = (global const float *)colors + row * COLOR_FLOATS;
    return (float4)(vload3(0, color), COLOR_HAS_ALPHA ? color[3] : 1.0f);
}

static inline float3 user_vector(global const void *rows, size_t first) {
    return vload3(0, (global const float *)rows + first);
}

#if SAMPLES
// As System.sample. It takes a random row of each `stride`, as even steps through a grid might meet only one column.
kernel void sample_rows(global const void *positions, global const void *colors, uint count, uint stride,
                        global float4 *sample, uint samples) {
    if (get_global_id(0) >= samples) return;
    size_t row = get_global_id(0) * stride + clarion_hash(get_global_id(0)) % stride;
    bool is_shown = row < count && user_color(colors, row).w > 0.0f;
    sample[get_global_id(0)] = is_shown ? (float4)(user_vector(positions, row * POSITION_FLOATS), 1) : (float4)(0.0f);
}
#else
typedef struct {
    uint slot;
    ulong id;
    float3 position, velocity;
    float4 color;
    float age, size;
} Particle;

#define LANES 1
#define SHUTTER_AGELESS  // the rows have no time of birth
#if DRAWS_VELOCITY
#include "../_velocity/claim.cl"
#elif DRAWS_DARTS
#include "darts.cl"
#elif DRAWS_STREAKS
#include "streak.cl"
#elif SPLAT_BLUR
#include "../_blur/discs.cl"
#else
#include "splat.cl"
#endif

kernel void draw_rows(global const void *positions, global const void *colors, global const float *sizes,
                      global const void *velocities, uint count, float age, VISIT_PARAMETERS) {
    size_t row = get_global_id(0);
    if (row >= count) return;
    Particle p = {.slot = row, .id = row, .age = age, .size = sizes ? sizes[row] : 0.0f};
    p.position = user_vector(positions, row * POSITION_FLOATS);
    p.velocity = velocities ? user_vector(velocities, row * VELOCITY_FLOATS) : (float3)(0.0f);
    p.color = user_color(colors, row);
    visit(p, VISIT_ARGUMENTS);
}
#endif

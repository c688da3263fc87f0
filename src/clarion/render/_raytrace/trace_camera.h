// A thin lens and a shutter, and the motion of what a pixel shows.

// A place in a pixel, on the lens and in time.
typedef struct {
    float2 pixel;  // from its top left corner
    float2 lens;   // in the unit disc
    float time;    // from the middle of the shutter's open time, up to half of that each way
} CameraSample;

typedef struct {
    float lens;     // its radius, in lengths of Rays.right
    float focus;    // the depth that is sharp
    float shutter;  // the share of a frame that it is open for
    Rays earlier;   // of the last frame
    float4 matrix[3], earlier_matrix[3];  // the rows of View.matrix, now and in the last frame
} Optics;

static float2 unit_vector(float turns) { return (float2)(native_cos(2 * M_PI_F * turns), native_sin(2 * M_PI_F * turns)); }

static CameraSample random_camera_sample(Sampler *sampler) {
    CameraSample chosen = {next_2d(sampler), (float2)(0), 0};
    if (BLURRED) {
        float2 u = next_2d(sampler);
        chosen.lens = sqrt(u.x) * unit_vector(u.y);
        chosen.time = next_2d(sampler).x - 0.5f;
    }
    return chosen;
}

// One of an odd number of evenly spread samples. The first is in the middle, and the rest come in opposite pairs.
static CameraSample even_camera_sample(uint index, uint count) {
    float pair = (index + 1) / 2, side = index % 2 ? 1 : -1;
    float3 steps = pair * (float3)(0.618034f, 0.414214f, 0.381966f);
    steps -= rint(steps);
    float2 lens = sqrt(2 * pair / (count + 1)) * unit_vector(steps.z / 2);  // Vogel's spiral
    return (CameraSample){0.5f + side * (float2)(pair / count, steps.x), side * lens, side * steps.y};
}

// `place` is in pixels from the picture's middle. The ray reaches a depth of 1, and `time` is in frames from now.
static float3 camera_ray(Rays rays, const Optics *optics, float2 place, float2 lens, float time, float3 *origin) {
    if (BLURRED) {
        rays.eye += time * (rays.eye - optics->earlier.eye);
        rays.middle += time * (rays.middle - optics->earlier.middle);
        rays.right += time * (rays.right - optics->earlier.right);
        rays.down += time * (rays.down - optics->earlier.down);
    }
    float3 ray = rays.middle.xyz + place.x * rays.right.xyz + place.y * rays.down.xyz;
    *origin = rays.eye.xyz;
    if (!BLURRED) return ray;
    float3 offset = optics->lens * (lens.x * rays.right.xyz + lens.y * rays.down.xyz);
    *origin += offset;
    return ray - offset / optics->focus;
}

static float3 transformed(const float4 *rows, float3 point) {
    return (float3)(dot(rows[0].xyz, point) + rows[0].w, dot(rows[1].xyz, point) + rows[1].w,
                    dot(rows[2].xyz, point) + rows[2].w);
}

// The pixels that a point of a solid has moved by since the last frame.
static float2 screen_velocity(const Optics *optics, global const Motion *motion, float3 point) {
    float4 back[3] = {motion->back[0], motion->back[1], motion->back[2]};
    float3 now = transformed(optics->matrix, point), then = transformed(optics->earlier_matrix, transformed(back, point));
    return then.z > 0 ? now.xy / now.z - then.xy / then.z : (float2)(0);
}

// Fills a film's velocity from the particles' claims and the colliders' film, and clears the claims for the next frame.
#include "reprojection.cl"

// The backdrop's buffers are null if there is none. What nobody claims, such as a tank or a trail, stands still.
kernel void resolve(global ulong *keys, global const float *depth, int2 size, global const float *backdrop_depth,
                    global const float2 *backdrop_velocity, global float2 *velocity, REPROJECTION_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    ulong key = keys[index];
    ushort halves[2] = {(ushort)key, (ushort)(key >> 16)};
    keys[index] = 0;
    if (isinf(depth[index])) velocity[index] = 0.0f;
    else if (backdrop_depth && backdrop_depth[index] == depth[index]) velocity[index] = backdrop_velocity[index];
    else if (key) velocity[index] = vload_half2(0, (half *)halves);
    else velocity[index] = pixel_velocity(x, y, depth[index], (float3)(0.0f), REPROJECTION_ARGUMENTS);
}

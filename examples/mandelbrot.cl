#if USE_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
#else
typedef float real;
typedef float2 real2;
#endif

// Black inside the set. Outside, the colour cycles with the steps that a point takes to escape.
kernel void paint(real2 corner, real pixel_size, int steps, global uchar4 *pixels) {
    int x = get_global_id(0), y = get_global_id(1);
    real2 c = corner + pixel_size * (real2)(x + 0.5f, -y - 0.5f), z = 0;
    int taken = 0;
    for (; taken < steps && z.x * z.x + z.y * z.y < 256; taken++)
        z = (real2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;

    float3 color = 0;
    if (taken < steps) {
        float smooth = taken + 3 - log2(log2((float)(z.x * z.x + z.y * z.y)));
        color = 0.52f + 0.48f * cos(0.55f * sqrt(smooth) + (float3)(0.4f, 1.0f, 1.6f));
    }
    pixels[y * get_global_size(0) + x] = convert_uchar4_sat_rte((float4)(255 * color, 255));
}

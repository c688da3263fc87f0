// Between what OpenGL draws and the picture. All have row 0 at the top.

constant sampler_t EXACT = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

// Hands added light to additive.cl, as sums.cl lays it out without wide atomics.
kernel void collect(read_only image2d_t canvas, float unit, global ulong *sums) {
    int x = get_global_id(0), y = get_global_id(1), width = get_image_width(canvas);
    if (x >= width || y >= get_image_height(canvas)) return;
    float4 light = read_imagef(canvas, EXACT, (int2)(x, y));
    uint4 steps = convert_uint4_sat(light * unit + 0.5f);
    sums[y * width + x] = upsample(steps.y, steps.x);
    sums[(get_image_height(canvas) + y) * width + x] = steps.z;
}

// Lays particles over the backdrop, or over the background if that is null.
kernel void flatten(read_only image2d_t canvas, float gain, float3 background, global const uchar4 *backdrop,
                    global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= get_image_width(canvas) || y >= get_image_height(canvas)) return;
    float4 layer = read_imagef(canvas, EXACT, (int2)(x, y));
    if (backdrop) background = convert_float3(backdrop[y * get_image_width(canvas) + x].xyz) * (1.0f / 255.0f);
    float4 color = (float4)(layer.xyz * gain + background * (1.0f - layer.w), 1.0f);
    picture[y * get_image_width(canvas) + x] = convert_uchar4_sat(color * 255.0f + 0.5f);
}

kernel void publish(global const uchar4 *picture, write_only image2d_t texture) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= get_image_width(texture) || y >= get_image_height(texture)) return;
    write_imagef(texture, (int2)(x, y), convert_float4(picture[y * get_image_width(texture) + x]) * (1.0f / 255.0f));
}

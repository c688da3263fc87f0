// Copies what a pixel kernel wrote into a buffer to the image that was asked for.

kernel void from_uchar4(global const uchar4 *pixels, write_only image2d_t target) {
    int x = get_global_id(0), y = get_global_id(1);
    write_imagef(target, (int2)(x, y), convert_float4(pixels[y * get_global_size(0) + x]) * (1.0f / 255.0f));
}

kernel void from_float4(global const float4 *pixels, write_only image2d_t target) {
    int x = get_global_id(0), y = get_global_id(1);
    write_imagef(target, (int2)(x, y), pixels[y * get_global_size(0) + x]);
}

// Copies between OpenGL's textures and the film. All have row 0 at the top.
#include "../_film/film.cl"

constant sampler_t EXACT = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

// Writes added light to an accumulation buffer, in the layout for 32-bit atomics, for additive.cl to resolve.
kernel void accumulate(read_only image2d_t drawn, float unit, global ulong *accum) {
    int x = get_global_id(0), y = get_global_id(1), width = get_image_width(drawn);
    if (x >= width || y >= get_image_height(drawn)) return;
    float4 light = read_imagef(drawn, EXACT, (int2)(x, y));
    uint4 steps = convert_uint4_sat(light * unit + 0.5f);
    accum[y * width + x] = upsample(steps.y, steps.x);
    accum[(get_image_height(drawn) + y) * width + x] = steps.z;
}

// For alpha blending and spheres. It lays the particles over the backdrop, or over the background if that is null.
kernel void resolve(read_only image2d_t drawn, float gain, float3 background, global const uchar4 *backdrop,
                    FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * get_image_width(drawn) + x;
    if (x >= get_image_width(drawn) || y >= get_image_height(drawn)) return;
    float4 color = read_imagef(drawn, EXACT, (int2)(x, y)) * (float4)(gain, gain, gain, 1.0f);
    float3 behind = backdrop ? from_bytes(backdrop[index]) : background;
    film_write_encoded(FILM, index, color, film_stored_depth(FILM, index), behind);
}

kernel void publish(global const uchar4 *picture, write_only image2d_t texture) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= get_image_width(texture) || y >= get_image_height(texture)) return;
    write_imagef(texture, (int2)(x, y), convert_float4(picture[y * get_image_width(texture) + x]) * (1.0f / 255.0f));
}

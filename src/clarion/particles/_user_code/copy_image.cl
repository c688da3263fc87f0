// Copies an image of any format to a buffer of float4 pixels, row by row.
#if IS_VOLUME
#define IMAGE image3d_t
#define PLACE (int4)(x, row % height, row / height, 0)
#else
#define IMAGE image2d_t
#define PLACE (int2)(x, row)
#endif

kernel void copy_image(read_only IMAGE image, uint count, global float4 *pixels) {
    const sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    uint index = get_global_id(0), width = get_image_width(image), height = get_image_height(image);
    uint x = index % width, row = index / width;
    if (index < count) pixels[index] = convert_float4(READ_IMAGE(image, exact, PLACE));
}

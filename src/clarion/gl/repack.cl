// Converts between an image's pixels and the few layouts that OpenGL ES reads and uploads. An item does one pixel.
// `stride` is the number of channels in a pixel of `source`. The first `count` of them go to `target`.

#define EACH_CHANNEL \
    size_t pixel = get_global_id(0); \
    for (int channel = 0; channel < count; channel++)
#define READ source[pixel * stride + channel]
#define WRITTEN (pixel * count + channel)

// Copies a channel's bits. An integer that was read as 32 bits fits in the narrower type.
kernel void copy_bits(global const SOURCE_BITS *source, global TARGET_BITS *target, int stride, int count) {
    EACH_CHANNEL target[WRITTEN] = (TARGET_BITS)READ;
}

kernel void float_to_half(global const float *source, global ushort *target, int stride, int count) {
    EACH_CHANNEL vstore_half(READ, WRITTEN, (global half *)target);
}

kernel void byte_to_float(global const uchar *source, global float *target, int stride, int count) {
    EACH_CHANNEL target[WRITTEN] = READ / 255.0f;
}

kernel void float_to_byte(global const float *source, global uchar *target, int stride, int count) {
    EACH_CHANNEL target[WRITTEN] = convert_uchar_sat_rte(READ * 255.0f);
}

// RGB10_A2 has a pixel in one word, with red in the lowest bits.
#define LARGEST (uint4)(1023, 1023, 1023, 3)
#define SHIFTS (uint4)(0, 10, 20, 30)

static inline uint packed_word(uint4 levels) {
    uint4 bits = min(levels, LARGEST) << SHIFTS;
    return bits.x | bits.y | bits.z | bits.w;
}

kernel void word_to_float(global const uint *source, global float *target) {
    size_t pixel = get_global_id(0);
    vstore4(convert_float4((uint4)(source[pixel]) >> SHIFTS & LARGEST) / convert_float4(LARGEST), pixel, target);
}

kernel void float_to_word(global const float *source, global uint *target) {
    size_t pixel = get_global_id(0);
    target[pixel] = packed_word(convert_uint4_sat_rte(vload4(pixel, source) * convert_float4(LARGEST)));
}

kernel void uint_to_word(global const uint *source, global uint *target) {
    size_t pixel = get_global_id(0);
    target[pixel] = packed_word(vload4(pixel, source));
}

// Converts numbers of type Source to type Target, as NumPy's astype does.
// Each side has a KIND, and is PADDED if it holds vectors of three. A complex number is a vector of two.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define BOOLEAN 1
#define INTEGER 2
#define HALF 3
#define REAL 4
#define COMPLEX 5

#if SOURCE_KIND == HALF
#define LOAD(i) vload_half(i, source)
#elif SOURCE_KIND == BOOLEAN
#define LOAD(i) (source[i] != 0)
#elif SOURCE_KIND == COMPLEX
#define LOAD(i) source[i].x
#else
#define LOAD(i) source[i]
#endif

#if SOURCE_KIND == COMPLEX
#define LOAD_IMAGINARY(i) source[i].y
#else
#define LOAD_IMAGINARY(i) 0
#endif

// A float from which a half is rounded. Rounding a double to the nearest float first could move it onto a tie
// between two halves, so it is rounded to odd (Boldo and Melquiond, 2008).
float to_float(Number x) {
    float nearest = (float)x;
#if SOURCE_IS_DOUBLE
    uint bits = as_uint(nearest);
    if (bits % 2 == 0) return as_float(bits + (fabs(x) > fabs(nearest)) - (fabs(x) < fabs(nearest)));
#endif
    return nearest;
}

// Casting a float that does not fit is undefined, so it saturates at 64 bits. A narrower target then wraps round.
ulong to_integer(Number x) {
#if SOURCE_KIND >= HALF
    if (x >= 0) return x < 0x1p64f ? (ulong)x : ULONG_MAX;
    if (x < 0) return x > -0x1p63f ? (long)x : LONG_MIN;
    return 0;  // a NaN
#else
    return (ulong)x;
#endif
}

// An item writes one of the target's `count` numbers, padding included.
kernel void convert(global const void *source_bytes, global void *target_bytes, ulong count) {
    global const Source *source = source_bytes;
    global Target *target = target_bytes;
    size_t to = get_global_id(0), from = to;
    if (to >= count) return;
    if (TARGET_PADDED && !SOURCE_PADDED) from = to - to / 4;
    if (SOURCE_PADDED && !TARGET_PADDED) from = to + to / 3;

    Number real = 0, imaginary = 0;
    if (!TARGET_PADDED || to % 4 != 3) {
        real = LOAD(from);
        imaginary = LOAD_IMAGINARY(from);
    }
#if TARGET_KIND == BOOLEAN
    target[to] = real != 0 || imaginary != 0;
#elif TARGET_KIND == INTEGER
    target[to] = (Target)to_integer(real);
#elif TARGET_KIND == HALF
    vstore_half_rte(to_float(real), to, target);
#elif TARGET_KIND == REAL
    target[to] = (Target)real;
#else
    Target both;
    both.x = real;
    both.y = imaginary;
    target[to] = both;
#endif
}

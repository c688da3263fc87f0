// What the visitors of a liquid's picture share.
#pragma once

static inline float liquid_row(float4 row, float3 at) { return dot(row.xyz, at) + row.w; }

// The columns and rows, from xy up to zw, whose centres may be within a disc. NaN and far discs have none.
static inline int4 liquid_span(float2 at, float radius, int2 size) {
    float4 ends = (float4)(at - radius, at + radius) + 0.5f;
    return convert_int4(fmin(fmax(ends, 0.0f), convert_float4((int4)(size, size))));
}

// The index of the pixel or cell that is nearest to a point.
static inline int liquid_nearest(float2 at, int2 size) {
    int2 pixel = convert_int2(fmin(fmax(at, 0.0f), convert_float2(size - 1)));
    return pixel.y * size.x + pixel.x;
}

// Samples a picture's pixels by their opacity.
#pragma once
#include "sites.cl"

// The indices in `tables` of the cumulative distribution, and of each pixel's index and colour.
typedef struct { uint rows, bounds, pixels; } PictureTable;

// The emitter's dimensions are a pixel's width, and the numbers of columns and rows.
INLINE void sample_picture(const System *system, RandomState *rng, constant Emitter *emitter, Frame frame, float when,
                           Site *site) {
    if (emitter->shape != PICTURE) return;
    global const uint *tables = system->tables;
    global const PictureTable *picture = (global const PictureTable *)shape_table(system, emitter);
    float3 size = vload3(0, emitter->dimensions);
    uint2 pixel = vload2(sample_row(rng, tables + picture->bounds, picture->rows), tables + picture->pixels);
    uint columns = size.y;
    site->position.x = (pixel.x % columns + sample_uniform(rng) - size.y / 2) * size.x;
    site->position.y = (size.z / 2 - pixel.x / columns - sample_uniform(rng)) * size.x;
    site->color = unpack_color(pixel.y);
}

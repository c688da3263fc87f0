// What `pixel_rays` gives: pixel (x, y) looks along corner + x across + y down, to a depth of 1.
#pragma once

typedef struct {
    float3 eye, corner, across, down;
    float pixel;  // its width at a depth of 1
} PixelRays;

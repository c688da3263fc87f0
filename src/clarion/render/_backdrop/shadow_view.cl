// The device's side of shadows.py.
#pragma once

// The sun's view of the colliders: the rows of its matrix, and the side of its picture and of a pixel in metres.
typedef struct {
    float4 to_x, to_y, to_depth;
    int side;
    float pixel;
} ShadowView;

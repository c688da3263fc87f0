// What a visitor is given of each live particle. Fields that it does not read cost nothing.
#pragma once
#include "../_core/random.cl"

typedef struct {
    uint slot;
    ulong id;
    float3 position, velocity;
    float4 color;
    float size, age;
    float density, pressure;  // of a fluid; otherwise 0
} Particle;

// How the walls' fields are packed, for kernels that need nothing else of the colliders.
#pragma once

// The bits of `wall_flags`.
enum {
    NEAR_WALL = 1,   // some face among the 27 cells round it is not fully open
    NEAR_THIN = 2,   // a thin wall cuts some link among them
    NEAR_DRAIN = 4,  // its centre is within a cell of a collider that kills
    IN_SOLID = 8,    // its centre is in a solid, or outside the tank
    AT_DRAIN = 16,   // that collider is flush with a wall there, so no particle could reach it
};
enum { TANK_WALL = 254, NO_WALL = 255 };

#define LEAST_CAPACITY (1.0f / 64)

static inline uint packed_wall(float3 normal, uint owner) {
    uint3 bytes = as_uint3(convert_int3(normal * 127 + 128.5f) - 128) & 255;
    return bytes.x | bytes.y << 8 | bytes.z << 16 | owner << 24;
}

static inline float3 wall_normal(uint wall) {
    return convert_float3(as_int3((uint3)(wall << 24, wall << 16, wall << 8)) >> 24) * (1.0f / 127);
}

static inline uint wall_owner(uint wall) { return wall >> 24; }

// From a cell's centre to the nearest collider that is a wall, in cells. It is negative in a solid.
static inline float distance_in(global const half *wall_offsets, int index) {
    return vload_half(4 * (size_t)index + 3, wall_offsets);
}

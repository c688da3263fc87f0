// Gravity between all pairs of particles, tiled as in Nyland, Harris and Prins, GPU Gems 3, chapter 31.

#define BODIES_PER_TILE 256

// The leapfrog method takes its forces half way through the step.
float3 midpoint(const System *system, uint slot) {
    float3 position = (float3)(system->x[slot], system->y[slot], system->z[slot]);
    float3 velocity = (float3)(system->vx[slot], system->vy[slot], system->vz[slot]);
    return position + velocity * (system->params->uniforms.dt / 2);
}

bool is_alive(const System *system, uint slot, uint slots) { return slot < slots && system->age[slot] >= 0; }

float sum_lanes(float8 lanes) { return dot(lanes.lo + lanes.hi, (float4)(1)); }

// Each work-item sums the pull on one particle. The order is fixed, so a run repeats bit for bit.
kernel void sum_gravity(SYSTEM_PARAMETERS, uint slots) {
    const System system = SYSTEM;
    local float tile_x[BODIES_PER_TILE], tile_y[BODIES_PER_TILE], tile_z[BODIES_PER_TILE], tile_mass[BODIES_PER_TILE];
    const uint slot = get_global_id(0);
    const bool alive = is_alive(&system, slot, slots);
    const float3 here = alive ? midpoint(&system, slot) : 0;
    const float softening = system.params->model.softening;
    float8 ax = 0, ay = 0, az = 0;

    for (uint first = 0; first < slots; first += BODIES_PER_TILE) {
        // The work-group reads each tile from global memory once. A free slot has no mass.
        for (uint i = get_local_id(0); i < BODIES_PER_TILE; i += get_local_size(0)) {
            const bool pulls = is_alive(&system, first + i, slots);
            const float3 there = pulls ? midpoint(&system, first + i) : 0;
            tile_x[i] = there.x, tile_y[i] = there.y, tile_z[i] = there.z;
            tile_mass[i] = pulls ? system.mass[first + i] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // Eight at a time fills a CPU's vector registers, and unrolls the loop for a GPU.
        for (uint i = 0; i < BODIES_PER_TILE / 8; i++) {
            float8 dx = vload8(i, tile_x) - here.x, dy = vload8(i, tile_y) - here.y, dz = vload8(i, tile_z) - here.z;
            float8 inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening * softening);  // Plummer's softening
            float8 weight = vload8(i, tile_mass) * inverse * inverse * inverse;
            ax += weight * dx, ay += weight * dy, az += weight * dz;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (slot < slots) system.model_pull[slot] = alive ? (float3)(sum_lanes(ax), sum_lanes(ay), sum_lanes(az)) : 0;
}

// The engine calls this hook as it moves each particle.
float3 gravity(constant NBody *self, const System *system, uint slot, float3 position, float3 velocity, float age,
               float time, global float3 *pull) {
    return self->gravitational_constant * pull[slot];
}

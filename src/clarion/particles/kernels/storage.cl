// A system's arrays. A null array is an attribute that need not be stored:
//   vx, vy, vz        the model derives velocity from position
//   age, generation   one pool respawns in slot order, so both follow from the clock
//   lifetime, color   every particle has the same
#pragma once

#define DEAD (-INFINITY)  // the age of a free slot; adding a step leaves it dead

#define STORAGE_PARAMETERS                                                                                   \
    global float *x, global float *y, global float *z, global float *vx, global float *vy, global float *vz, \
    global float *age, global uint *generation, global float *lifetime, global uint *color
#define STORAGE {x, y, z, vx, vy, vz, age, generation, lifetime, color}

typedef struct {
    global float *x, *y, *z, *vx, *vy, *vz, *age;
    global uint *generation;
    global float *lifetime;
    global uint *color;
} Storage;

typedef struct {
    float3 position, velocity;
    float age, lifetime;
    uint color;
} Newborn;

static inline void store_newborn(const Storage *storage, uint slot, uint generation, Newborn born) {
    storage->x[slot] = born.position.x;
    storage->y[slot] = born.position.y;
    storage->z[slot] = born.position.z;
    if (storage->vx) {
        storage->vx[slot] = born.velocity.x;
        storage->vy[slot] = born.velocity.y;
        storage->vz[slot] = born.velocity.z;
    }
    if (storage->age) {
        storage->age[slot] = born.age;
        storage->generation[slot] = generation;
    }
    if (storage->lifetime) storage->lifetime[slot] = born.lifetime;
    if (storage->color) storage->color[slot] = born.color;
}

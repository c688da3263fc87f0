// During a step, particles are kept by blocks of 4 by 4 by 4 cells, in planes of one float each.
// Lengths are in cells, times in substeps, and masses in particles. The grid's nodes are the centres of its cells.
#pragma once
#include "../../../fields/grid.cl"

#define BLOCK_SIDE 4
#define PARTICLES_IN_A_CELL 8

// As in substeps.py. A vector takes three planes, and a gradient three vectors.
enum {
    POSITION = 0,  // from its block's corner, which keeps slow motion from being rounded away
    SHARE = 3,     // its mass: 1, or less in an overcrowded cell, or 0 if it takes no part
    ELASTIC = 4, PLASTIC = 10,
    GHOSTS = 11,  // see walls.cl
    ACCELERATION = 12,
    VELOCITY = 15, GRADIENT = 18, PACKING = 27,  // only at the step's two ends
};

typedef struct {
    int3 corner;
    uint first, count;
    float3 anchor;  // where its middle particle began the step
} Block;

// The elements of `counts`. There are two lists of touched blocks, which substeps use in turn.
enum { LISTED_BLOCKS, PLACED_PARTICLES, TOUCHED_BLOCKS };

static inline int3 block_corner(const Grid *grid, int block) {
    int across = grid->shape.x / BLOCK_SIDE, deep = grid->shape.y / BLOCK_SIDE;
    return (int3)(block % across, block / across % deep, block / (across * deep)) * BLOCK_SIDE;
}

static inline int block_of(const Grid *grid, int3 cell) {
    int3 block = cell >> 2;
    return (block.z * (grid->shape.y / BLOCK_SIDE) + block.y) * (grid->shape.x / BLOCK_SIDE) + block.x;
}

static inline int3 cell_in_block(int k) { return (int3)(k & 3, k >> 2 & 3, k >> 4); }

// Particles stay this far inside the tank, in cells.
#define TANK_MARGIN 0.02f

// Which neighbouring cells the walls leave joined, for kernels that need nothing else of the colliders.
#pragma once
#include "../../../fields/grid.cl"

enum { OPEN_LINK, NARROWED_LINK, CLOSED_LINK, CUT_LINK };  // two bits for each low face; a thin wall cuts a link

static inline uint link_along(uint links, int axis) { return links >> 2 * axis & 3; }

static inline int3 corner_step(int corner) { return (int3)(corner & 1, corner >> 1 & 1, corner >> 2); }

// Returns a bit for each of the 8 cells from `first` on that is joined to cell number `start` by faces among them.
static inline uint corners_joined_to(const Grid *grid, global const uchar *wall_links, int3 first, int start) {
    uint x = 0, y = 0, z = 0;  // for each axis, the corners whose low face is not closed
    for (int corner = 1; corner < 8; corner++) {
        uint links = ~wall_links[cell_index(grid, first + corner_step(corner))];
        x |= (links >> 1 & 1) << corner, y |= (links >> 3 & 1) << corner, z |= (links >> 5 & 1) << corner;
    }
    x &= 0xaa, y &= 0xcc, z &= 0xf0;
    uint joined = 1 << start;
    for (int round = 0; round < 3; round++) {
        joined |= (joined << 1 & x) | (joined & x) >> 1;
        joined |= (joined << 2 & y) | (joined & y) >> 2;
        joined |= (joined << 4 & z) | (joined & z) >> 4;
    }
    return joined;
}

// Returns a bit for each of the 27 cells, X running fastest, that is on this one's side of the thin walls.
static inline uint neighbours_joined_to(const Grid *grid, global const uchar *wall_links, int3 cell) {
    uint neighbours = 0;
    for (int cube = 0; cube < 8; cube++) {
        uint joined = corners_joined_to(grid, wall_links, cell - 1 + corner_step(cube), 7 - cube);
        for (int corner = 0; corner < 8; corner++) {
            int3 at = corner_step(cube) + corner_step(corner);
            neighbours |= (joined >> corner & 1) << (at.x + 3 * at.y + 9 * at.z);
        }
    }
    return neighbours;
}

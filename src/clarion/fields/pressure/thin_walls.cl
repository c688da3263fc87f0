// Keeps a thin wall from being bridged by the coarse cells that it passes through. Of a block of eight cells, the
// largest connected part stays with the block's coarse cell, and the others move to a neighbour that they join.
// These passes amend the results of the plain ones, for the few cells that move.
//
// A coarse cell's `moves` has three bits for each of its eight: 0, or 1 + the face that it moves across. A float holds
// those 24 bits exactly. Faces are numbered as the members of Around are.
#pragma once
#include "cycle.cl"

#define EACH_CELL(cell, level)                  \
    EACH(item_, (level)->tile_count * 512)      \
    for (int3 cell = convert_int3((level)->tiles[item_ >> 9].xyz) * 8 + ((int3)(item_, item_ >> 3, item_ >> 6) & 7), \
              once_ = 1; once_.x; once_.x = 0)

INLINE int3 child_offset(int child) { return (int3)(child, child >> 1, child >> 2) & 1; }

INLINE int child_number(int3 cell) { return (cell.x & 1) + 2 * (cell.y & 1) + 4 * (cell.z & 1); }

INLINE int3 face_step(int face) { return (int3)(face / 2 == 0, face / 2 == 1, face / 2 == 2) * (face % 2 * 2 - 1); }

// The face of a child that lies on the outside of its block.
INLINE int outer_face(int child, int axis) { return 2 * axis + (child >> axis & 1); }

INLINE bool is_unknown(const Level *level, int3 cell) {
    return level->diagonal[index_of(level, cell)] > LEAST_DIAGONAL;
}

INLINE float coupling_across(const Level *level, int3 cell, int face) {
    return level->couplings[face / 2 * level->plane + index_of(level, cell + face % 2 * face_step(face))];
}

INLINE int move_of(const Level *coarser, int3 cell) {
    return (int)coarser->moves[index_of(coarser, cell >> 1)] >> 3 * child_number(cell) & 7;
}

INLINE int3 parent_of(const Level *coarser, int3 cell) {
    int move = move_of(coarser, cell);
    return (cell >> 1) + (move ? face_step(move - 1) : 0);
}

INLINE bool is_near_a_move(const Level *coarser, int3 parent) {
    global const float *moves = coarser->moves + index_of(coarser, parent);
    return is_unknown(coarser, parent) && moves[0] + moves[-1] + moves[1] + moves[-coarser->across]
               + moves[coarser->across] + moves[-coarser->slice] + moves[coarser->slice] > 0;
}

// A bit for each unknown of a block that is not connected, within the block, to its largest part.
static int cut_off_children(const Level *level, int3 parent) {
    int unknowns = 0, x = 0, y = 0, z = 0;  // the last three have a bit for the lower child of each joined pair
    for (int child = 0; child < 8; child++) {
        int3 cell = 2 * parent + child_offset(child);
        unknowns |= is_unknown(level, cell) << child;
        if (child & 1) x |= (coupling_across(level, cell, 0) > 0) << (child - 1);
        if (child & 2) y |= (coupling_across(level, cell, 2) > 0) << (child - 2);
        if (child & 4) z |= (coupling_across(level, cell, 4) > 0) << (child - 4);
    }
    int largest = 0;
    for (int rest = unknowns, part; rest; rest &= ~part) {
        part = rest & -rest;
        for (int before = 0; before != part;) {
            before = part;
            part |= (part & x) << 1 | (part >> 1 & x);
            part |= (part & y) << 2 | (part >> 2 & y);
            part |= (part & z) << 4 | (part >> 4 & z);
        }
        if (popcount(part) > popcount(largest)) largest = part;
    }
    return unknowns & ~largest;
}

// A cell that is cut off follows its strongest coupling to a cell that is not.
INLINE void choose_moves(const Level *level, const Level *coarser) {
    EACH_CELL(parent, coarser) {
        if (!is_unknown(coarser, parent)) continue;
        int moves = 0;
        for (int child = 0, rest = cut_off_children(level, parent); rest; child++, rest >>= 1) {
            int3 cell = 2 * parent + child_offset(child);
            int move = 0;
            float strongest = 0;
            for (int axis = 0; axis < 3 && rest & 1; axis++) {
                int face = outer_face(child, axis);
                float coupling = coupling_across(level, cell, face);
                if (coupling > max(strongest, 4 * LEAST_DIAGONAL)
                    && !(cut_off_children(level, parent + face_step(face)) >> (child ^ 1 << axis) & 1))
                    strongest = coupling, move = 1 + face;
            }
            moves |= move << 3 * child;
        }
        coarser->moves[index_of(coarser, parent)] = moves;
    }
}

// The cells that may belong to a coarse one: its own eight, and then the 24 that share a face with them.
INLINE int3 candidate(int3 parent, int number) {
    int3 cell = 2 * parent + child_offset(number);
    return number < 8 ? cell : cell + face_step(outer_face(number & 7, number / 8 - 1));
}

INLINE bool has_arrived(const Level *coarser, int3 cell, int number) {
    return move_of(coarser, cell) == 1 + (outer_face(number & 7, number / 8 - 1) ^ 1);
}

// Sums the coefficients again, as coarsen_level does. A coupling between cells that meet only at an edge is left out.
INLINE void amend_matrix(const Level *level, const Level *coarser) {
    EACH_CELL(parent, coarser) {
        if (!is_near_a_move(coarser, parent)) continue;
        float3 low = 0;
        float sum = 0;
        for (int number = 0; number < 32; number++) {
            int3 cell = candidate(parent, number);
            if (number < 8 ? move_of(coarser, cell) || !is_unknown(level, cell) : !has_arrived(coarser, cell, number))
                continue;
            int row = index_of(level, cell) & -ROW;
            sum += lane_of(air_coupling(ROW_AT(level->diagonal, row), couplings_around(level, row)), cell.x);
            for (int face = 0; face < 6; face++) {
                float coupling = coupling_across(level, cell, face);
                int3 step = coupling > 0 ? parent_of(coarser, cell + face_step(face)) - parent : 0;
                if (step.x * step.x + step.y * step.y + step.z * step.z != 1) continue;
                sum += coupling;
                low -= coupling * convert_float3(min(step, (int3)0));  // Oclgrind misreads a scalar here
            }
        }
        int index = index_of(coarser, parent);
        coarser->couplings[index] = COARSE_SCALE * low.x;
        coarser->couplings[index + coarser->plane] = COARSE_SCALE * low.y;
        coarser->couplings[index + 2 * coarser->plane] = COARSE_SCALE * low.z;
        coarser->diagonal[index] = COARSE_SCALE * sum;
    }
}

// After restriction, this passes the residual of each cell that moved to its new parent.
INLINE void amend_restriction(const Level *level, const Level *coarser, global const float *estimate) {
    EACH_CELL(parent, coarser) {
        if (!is_near_a_move(coarser, parent)) continue;
        float change = 0;
        for (int number = 0; number < 32; number++) {
            int3 cell = candidate(parent, number);
            if (number < 8 ? !move_of(coarser, cell) : !has_arrived(coarser, cell, number)) continue;
            int row = index_of(level, cell) & -ROW;
            Row residual = residual_at(level, row, ROW_AT(estimate, row), values_around(level, estimate, row));
            change += (number < 8 ? -1 : 1) * lane_of(residual, cell.x);
        }
        coarser->rhs[index_of(coarser, parent)] += change;
    }
}

// Before prolongation, this adds what its new parent has beyond its old one.
INLINE void amend_prolongation(const Level *level, const Level *coarser, global float *estimate) {
    EACH_CELL(parent, coarser) {
        global const float *error = coarser->solution + index_of(coarser, parent);
        for (int child = 0, rest = coarser->moves[index_of(coarser, parent)]; rest; child++, rest >>= 3)
            if (rest & 7)
                estimate[index_of(level, 2 * parent + child_offset(child))] +=
                    error[index_of(coarser, face_step((rest & 7) - 1))] - *error;
    }
}

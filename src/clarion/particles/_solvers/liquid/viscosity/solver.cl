// Solves the equations of system.cl by conjugate gradients with the diagonal as preconditioner.
//
// The next residual's size is predicted from this iteration's dot products, and then recomputed (Chen and Carson 2020).
// So an iteration takes two launches. A dot product is left as a partial sum for each work-group.
#include "../../../../fields/grid.cl"
#include "../../../../fields/pressure/rows.cl"

#define FASTEST_SHARE 1e-3f  // of the velocity; a change that is less need not be found exactly

// With r the residual, z that over the diagonal, p the direction, and q the matrix times p.
enum { R_Z, P_Q, Q_Z, Q_Q, RESIDUAL_NORM, CHANGE_NORM, VELOCITY_NORM };

typedef struct {
    float iterations, residual, tolerance;  // the host reads these three
    float is_done;
} Progress;

// `inertia` is a face's mass plus its drag. It is 0 for a face that is no unknown, and so is `inverse_diagonal`.
#define PARAMETERS                                                                                              \
    float8 layout, global const uint *active, global const float *open, global const float *stretch,           \
        global const float *shear, global const float *bulk, global float *inertia, global float *inverse_diagonal, \
        global float *change, global float *residual, global float *direction, global float *product,          \
        global float *sums, global float *scalars
#define MATRIX {grid_of(layout), open, stretch, shear, bulk}
#define PROGRESS ((global Progress *)scalars)

typedef struct {
    Grid grid;
    global const float *open, *stretch, *shear, *bulk;
} Matrix;

#define EACH_AXIS(axis) _Pragma("unroll") for (int axis = 0; axis < 3; axis++)

// `index` is that of a row's first cell.
#define EACH_ACTIVE_ROW(index, grid)                                                                               \
    for (int tile_ = get_group_id(0); tile_ < (grid).cells / 512; tile_ += get_num_groups(0))                      \
        for (int first_ = active[tile_] ? cell_index(&(grid), tile_corner(&(grid), tile_)) : -1,                   \
                 k_ = get_local_id(0) * ROW, index;                                                                \
             index = first_ + cell_index(&(grid), (int3)(k_ & 7, k_ >> 3 & 7, k_ >> 6)), first_ >= 0 && k_ < 512;  \
             k_ += GROUP * ROW)

// A row of one plane of a field, moved by a constant offset.
INLINE Row moved(const Matrix *m, global const float *field, int plane, int index, int3 offset) {
    global const float *first = field + plane * m->grid.cells + (index + cell_index(&m->grid, (int3)(0, offset.yz)));
    Row row = *(global const Row *)first;
    return offset.x < 0 ? PRECEDED(row, first[-1]) : offset.x > 0 ? FOLLOWED(row, first[ROW]) : row;
}

INLINE Row normal_stress(const Matrix *m, global const float *u, int a, int index, int3 at) {
    return moved(m, m->stretch, a, index, at) * (moved(m, u, a, index, at + axis_step(a)) - moved(m, u, a, index, at));
}

INLINE Row shear_stress(const Matrix *m, global const float *u, int a, int b, int index, int3 at) {
    return moved(m, m->shear, 3 - a - b, index, at)
           * ((moved(m, u, a, index, at) - moved(m, u, a, index, at - axis_step(b)))
              + (moved(m, u, b, index, at) - moved(m, u, b, index, at - axis_step(a))));
}

INLINE Row bulk_stress(const Matrix *m, global const float *u, int index, int3 at) {
    Row outflow = 0;
    EACH_AXIS(a) {
        int3 next = at + axis_step(a);
        outflow += moved(m, m->open, a, index, next) * moved(m, u, a, index, next)
                   - moved(m, m->open, a, index, at) * moved(m, u, a, index, at);
    }
    return moved(m, m->bulk, 0, index, at) * outflow;
}

// The momentum that viscosity takes from a face in a step. Differences come first, so a fast, rigid motion gives 0.
INLINE Row viscous_loss(const Matrix *m, global const float *u, int a, int index) {
    const int3 here = 0;
    Row loss = normal_stress(m, u, a, index, -axis_step(a)) - normal_stress(m, u, a, index, here);
    EACH_AXIS(b) if (b != a) loss += shear_stress(m, u, a, b, index, here) - shear_stress(m, u, a, b, index, axis_step(b));
    return loss;
}

INLINE Row stiffness(const Matrix *m, int a, int index) {
    const int3 here = 0, before = -axis_step(a);
    Row share = moved(m, m->open, a, index, here);
    Row sum = moved(m, m->stretch, a, index, here) + moved(m, m->stretch, a, index, before)
              + share * share * (moved(m, m->bulk, 0, index, here) + moved(m, m->bulk, 0, index, before));
    EACH_AXIS(b) if (b != a)
        sum += moved(m, m->shear, 3 - a - b, index, here) + moved(m, m->shear, 3 - a - b, index, axis_step(b));
    return sum;
}

// Only a row that holds an unknown has all its neighbours in memory.
INLINE bool has_unknown(const Grid *grid, global const float *faces, int index) {
    return has_any(ROW_AT(faces, index) + ROW_AT(faces + grid->cells, index) + ROW_AT(faces + 2 * grid->cells, index) > 0);
}

INLINE void share(global float *sums, int which, Row value, local float *scratch) {
    float sum = group_sum(LANE_SUM(value), scratch);
    if (get_local_id(0) == 0) sums[which * get_num_groups(0) + get_group_id(0)] = sum;
}

INLINE float total(global const float *sums, int which, local float *scratch) {
    float sum = 0;
    for (int part = get_local_id(0); part < get_num_groups(0); part += GROUP) sum += sums[which * get_num_groups(0) + part];
    return group_sum(sum, scratch);
}

// Starts from no change. It finds the masses in `inertia`, the drags in `product` and the pulls in `residual`.
KERNEL void begin(PARAMETERS, global const float *velocity, global const float *compression, float tolerance) {
    local float scratch[SCRATCH_SIZE];
    const Matrix m = MATRIX;
    Row norm = 0;
    EACH_ACTIVE_ROW(index, m.grid) {
        bool is_used = has_unknown(&m.grid, inertia, index);
        EACH_AXIS(a) {
            size_t face = a * m.grid.cells + index;
            Row left = 0, inverse = 0;
            if (is_used) {
                Row mass = ROW_AT(inertia, face), drag = ROW_AT(product, face), own = ROW_AT(velocity, face);
                Row drop = moved(&m, bulk, 0, index, -axis_step(a)) * moved(&m, compression, 0, index, -axis_step(a))
                           - moved(&m, bulk, 0, index, (int3)0) * moved(&m, compression, 0, index, (int3)0);
                Row gain = ROW_AT(residual, face) - drag * own + moved(&m, open, a, index, (int3)0) * drop;
                left = where(mass > 0, gain - viscous_loss(&m, velocity, a, index));
                inverse = where(mass > 0, 1 / (mass + drag + stiffness(&m, a, index)));
                norm += mass * own * mass * own;
                ROW_AT(inertia, face) = mass + drag;
            }
            ROW_AT(inverse_diagonal, face) = inverse, ROW_AT(residual, face) = left;
            ROW_AT(direction, face) = inverse * left, ROW_AT(change, face) = 0;
        }
    }
    share(sums, VELOCITY_NORM, norm, scratch);
    if (get_global_id(0) == 0) {
        Progress progress = {0, 0, tolerance, 0};
        *PROGRESS = progress;
    }
}

KERNEL void multiply(PARAMETERS) {
    local float scratch[SCRATCH_SIZE];
    if (PROGRESS->is_done) return;
    const Matrix m = MATRIX;
    Row r_z = 0, p_q = 0, q_z = 0, q_q = 0, residual_norm = 0, change_norm = 0;
    EACH_ACTIVE_ROW(index, m.grid) {
        if (!has_unknown(&m.grid, inertia, index)) continue;
        Row own_bulk = bulk_stress(&m, direction, index, (int3)0);
        EACH_AXIS(a) {
            size_t face = a * m.grid.cells + index;
            Row mass = ROW_AT(inertia, face), inverse = ROW_AT(inverse_diagonal, face);
            Row p = ROW_AT(direction, face), r = ROW_AT(residual, face), momentum = min(mass, 1.0f) * ROW_AT(change, face);
            Row squeeze = *(global const Row *)(open + face) * (bulk_stress(&m, direction, index, -axis_step(a)) - own_bulk);
            Row q = where(mass > 0, mass * p + viscous_loss(&m, direction, a, index) + squeeze);
            ROW_AT(product, face) = q;
            r_z += r * inverse * r, p_q += p * q, q_z += q * inverse * r, q_q += q * inverse * q;
            residual_norm += r * r, change_norm += momentum * momentum;
        }
    }
    share(sums, R_Z, r_z, scratch), share(sums, P_Q, p_q, scratch);
    share(sums, Q_Z, q_z, scratch), share(sums, Q_Q, q_q, scratch);
    share(sums, RESIDUAL_NORM, residual_norm, scratch), share(sums, CHANGE_NORM, change_norm, scratch);
}

// The residual is the error in the viscous force, and is compared with that force. The first residual would be no
// measure, as it is mostly the particles' roughness times the viscosity.
KERNEL void advance(PARAMETERS) {
    local float scratch[SCRATCH_SIZE];
    const Grid grid = grid_of(layout);
    float r_z = total(sums, R_Z, scratch), p_q = total(sums, P_Q, scratch);
    float q_z = total(sums, Q_Z, scratch), q_q = total(sums, Q_Q, scratch);
    float left = total(sums, RESIDUAL_NORM, scratch), scale = total(sums, CHANGE_NORM, scratch);
    scale += FASTEST_SHARE * FASTEST_SHARE * total(sums, VELOCITY_NORM, scratch);
    float alpha = r_z / p_q, beta = fmax(1 - alpha * (2 * q_z - alpha * q_q) / r_z, 0.0f);
    float error = !isfinite(left + p_q + q_q) ? FLT_MAX : r_z > 0 && p_q > 0 ? fmin(sqrt(left / scale), 1e20f) : 0;
    bool is_done = error <= PROGRESS->tolerance || error == FLT_MAX;
    if (get_global_id(0) == 0) PROGRESS->is_done = is_done, PROGRESS->iterations += !is_done, PROGRESS->residual = error;
    if (is_done) return;
    EACH_ACTIVE_ROW(index, grid) {
        if (!has_unknown(&grid, inertia, index)) continue;
        EACH_AXIS(a) {
            size_t face = a * grid.cells + index;
            Row p = ROW_AT(direction, face), r = ROW_AT(residual, face) - alpha * ROW_AT(product, face);
            ROW_AT(change, face) += alpha * p;
            ROW_AT(residual, face) = r;
            ROW_AT(direction, face) = ROW_AT(inverse_diagonal, face) * r + beta * p;
        }
    }
}

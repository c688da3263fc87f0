// Work-items handle rows: ROW cells along X, as one vector. A group of GROUP work-items sums in a fixed tree.
#pragma once
#include <clarion/quirks.h>

#if ROW == 8
typedef float8 Row;
typedef int8 Mask;
typedef float4 HalfRow;
#define LANES (int8)(0, 1, 2, 3, 4, 5, 6, 7)
#define PRECEDED(row, first) (Row)(first, (row).s012, (row).s3456)
#define FOLLOWED(row, last) (Row)((row).s1234, (row).s567, last)
#define DOUBLED(half_row) (half_row).s00112233
#define LANE_SUM(row) dot((row).lo + (row).hi, (float4)(1))
#else
typedef float4 Row;
typedef int4 Mask;
typedef float2 HalfRow;
#define LANES (int4)(0, 1, 2, 3)
#define PRECEDED(row, first) (Row)(first, (row).s012)
#define FOLLOWED(row, last) (Row)((row).s123, last)
#define DOUBLED(half_row) (half_row).s0011
#define LANE_SUM(row) dot(row, (float4)(1))
#endif

#define INLINE static inline __attribute__((always_inline))
#define KERNEL kernel CLARION_ALREADY_VECTORISED __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define ROW_AT(field, index) (*(global Row *)((field) + (index)))
#define HALF_ROW_AT(field, index) (*(global HalfRow *)((field) + (index)))

// Shares `count` items among the launch's work-items: in runs on a CPU, and interleaved on a GPU.
#if GROUP == 1
INLINE int share_start(int count, int later) { return (get_global_id(0) + later) * (ulong)count / get_global_size(0); }
#define EACH(item, count) for (int item = share_start(count, 0), end_ = share_start(count, 1); item < end_; item++)
#else
#define EACH(item, count) for (int item = get_global_id(0), end_ = count; item < end_; item += get_global_size(0))
#endif

INLINE Row where(Mask mask, Row row) { return select((Row)(0), row, mask); }

// The value for the cell of a row that lies at `x`.
INLINE float lane_of(Row row, int x) { return LANE_SUM(where(LANES == (x & (ROW - 1)), row)); }

// The built-in `any` tests one lane after another on PoCL.
INLINE bool has_any(Mask mask) {
#if ROW == 8
    return as_ulong(convert_char8(mask)) != 0;
#else
    return any(mask);
#endif
}

// False for a NaN too. Nothing else is stored, so a zero coupling always cancels whatever lies beyond it.
INLINE Mask is_moderate(Row row) { return fabs(row) < 1e30f; }

// Every work-item of the group must call this, and each gets the sum.
INLINE float group_sum(float value, local float *scratch) {
#if GROUP > 1
    int id = get_local_id(0);
    scratch[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 16) {
        for (int other = id + 16; other < GROUP; other += 16) value += scratch[other];
        scratch[GROUP + id] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = 0;
    for (int part = 0; part < 16; part++) value += scratch[GROUP + part];
#endif
    return value;
}
#define SCRATCH_SIZE (GROUP + 16)

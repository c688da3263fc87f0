// Each work-group of GROUP items takes one chunk of `length` elements. The last chunk may be short.

#define CHUNK_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define CHUNK_START ((uint)get_group_id(0) * length)
#define CHUNK_END (CHUNK_START + min(length, count - CHUNK_START))

#ifndef UNROLL
#define UNROLL _Pragma("unroll")
#endif

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)

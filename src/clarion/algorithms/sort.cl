// One pass of a radix sort counts each chunk's digits, sums the counts, and moves every element to its place.
// Buffers arrive as void pointers, since keys of any type are handled as their bits.

#include "chunks.cl"

#define DIGITS 256

#if KEY_BITS == 32
typedef uint Key;
typedef uint4 Keys;
#define INFINITE_KEY 0x7f800000u
#else
typedef ulong Key;
typedef ulong4 Keys;
#define INFINITE_KEY 0x7ff0000000000000ul
#endif
#define SIGN ((Key)1 << (KEY_BITS - 1))

uint digit_of(Key key, uint shift, uint mask) {
#if FLOAT_KEYS
    // As in NumPy, the two zeros are equal and every NaN comes last.
    Key magnitude = key & ~SIGN;
    key = magnitude > INFINITE_KEY ? ~(Key)0 : key & SIGN ? SIGN - magnitude : SIGN + magnitude;
#elif SIGNED_KEYS
    key ^= SIGN;
#endif
    return (uint)(key >> shift) & mask;
}

#if GROUP == 1
#include "sort_serial.cl"
#else
#include "sort_groups.cl"
#endif

// An odd number of passes ends in the scratch memory.
CHUNK_KERNEL void sort_copy(global const void *keys, global const void *values, global void *keys_out,
                            global void *values_out, uint count, uint length) {
    uint end = CHUNK_END;
    for (uint i = CHUNK_START + get_local_id(0); i < end; i += GROUP) {
        ((global Key *)keys_out)[i] = ((global const Key *)keys)[i];
        if (HAS_VALUES) ((global Value *)values_out)[i] = ((global const Value *)values)[i];
    }
}

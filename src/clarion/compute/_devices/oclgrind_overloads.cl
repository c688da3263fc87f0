// Oclgrind 21.10 reads past the scalar in `min`, `max` and `clamp` of an integer vector and a scalar, and so gives wrong
// results. It calls a definition where there is one, so these follow every source that it builds.
#undef min
#undef max
#undef clamp

#define CLARION_OVERLOADS(Vector, Scalar) \
    __attribute__((overloadable)) Vector min(Vector clarion_x, Scalar clarion_high) { \
        return min(clarion_x, (Vector)clarion_high); \
    } \
    __attribute__((overloadable)) Vector max(Vector clarion_x, Scalar clarion_low) { \
        return max(clarion_x, (Vector)clarion_low); \
    } \
    __attribute__((overloadable)) Vector clamp(Vector clarion_x, Scalar clarion_low, Scalar clarion_high) { \
        return clamp(clarion_x, (Vector)clarion_low, (Vector)clarion_high); \
    }
#define CLARION_EACH_WIDTH(T) \
    CLARION_OVERLOADS(T##2, T) CLARION_OVERLOADS(T##3, T) CLARION_OVERLOADS(T##4, T) \
    CLARION_OVERLOADS(T##8, T) CLARION_OVERLOADS(T##16, T)

CLARION_EACH_WIDTH(char) CLARION_EACH_WIDTH(uchar) CLARION_EACH_WIDTH(short) CLARION_EACH_WIDTH(ushort)
CLARION_EACH_WIDTH(int) CLARION_EACH_WIDTH(uint) CLARION_EACH_WIDTH(long) CLARION_EACH_WIDTH(ulong)

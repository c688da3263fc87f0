// What Clarion's own kernels know about particular drivers. The host's side is in ../_devices/quirks.py.
// This header redefines built-in functions, and is not part of the public API.
#ifndef CLARION_QUIRKS_H
#define CLARION_QUIRKS_H

// Intel's CPU runtime, which alone has this extension, computes these functions to only 12 bits. That would change a
// bounce's speed by a thousandth, and put particles in the wrong pixels.
#ifdef cl_intel_vec_len_hint
#define fast_distance distance
#define fast_length length
#define fast_normalize normalize
#define native_divide(a, b) ((a) / (b))
#define native_recip(x) (1.0f / (x))
#define native_rsqrt(x) (1.0f / sqrt(x))
#define native_sqrt(x) sqrt(x)
#endif

// Marks a kernel whose work-items each run vector code of their own. Intel's CPU runtime would otherwise spend minutes
// trying to vectorise across them.
#ifdef cl_intel_vec_len_hint
#define CLARION_ALREADY_VECTORISED __attribute__((intel_vec_len_hint(1)))
#else
#define CLARION_ALREADY_VECTORISED
#endif

// For a long function whose call costs little beside its work. PoCL compiles all that is inlined in a kernel up to
// three times.
#if defined(__x86_64__) || defined(__aarch64__)
#define CLARION_INLINE_ON_GPU static __attribute__((noinline))
#else
#define CLARION_INLINE_ON_GPU static inline
#endif

// Starts to load the cache line of a global element that is about to be written. OpenCL's own prefetch cannot ask for
// that, so a driver that compiles straight for the processor, as PoCL does, is given Clang's.
#if defined(__x86_64__) || defined(__aarch64__)
#define CLARION_PREFETCH_FOR_WRITE(pointer) __builtin_prefetch((const void *)(size_t)(pointer), 1)
#else
#define CLARION_PREFETCH_FOR_WRITE(pointer) prefetch(pointer, 1)
#endif

#endif

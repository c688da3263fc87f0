// A staging buffer in front of the additive accumulation buffer, for when atomics limit a GPU's frame rate.
//
// It has a word for each pixel, packed like plane 0 of the accumulation buffer. It is quicker for two reasons.
// An atomic whose result is unused is cheaper, and scattering spreads the bright pixels over all slices of the cache.
// Without that result a field could overflow unnoticed, so a share of the particles, which staging.py sets, also flush
// their pixel's word. After a last flush of every word, the accumulated values are exactly those without staging.
#include "accumulation.cl"

#define STAGING_SCATTER 0x9E3779B9u  // odd, so that multiplying by it permutes the numbers below any power of two

static inline global ulong *staging_word(global ulong *staging, uint mask, uint pixel) {
    return staging + (pixel * STAGING_SCATTER & mask);
}

static inline void staging_add(global ulong *word, global ulong *pixel, uint plane_size, uint3 light, bool flushes) {
    atom_add(word, accum_packed(light));
    if (flushes) accum_add_packed(pixel, plane_size, atom_xchg(word, 0UL));
}

#if !SPLAT_STAGING  // the file is built on its own, and not included in a step
kernel void flush_staging(global ulong *staging, uint mask, global ulong *accum, uint plane_size) {
    uint pixel = get_global_id(0);
    if (pixel >= plane_size) return;
    global ulong *word = staging_word(staging, mask, pixel);
    ulong left = *word;
    if (!left) return;
    *word = 0;
    accum_add_packed(accum + pixel, plane_size, left);
}
#endif

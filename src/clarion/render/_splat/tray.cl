// A quicker way into the additive sums, for when there are so many particles that atomics bound a GPU's frame.
//
// The tray has a word for each pixel, packed like plane 0 of the sums. It gains in two ways: an atomic whose result
// nobody waits for is cheaper, and scattering the pixels spreads the bright ones over all slices of the cache.
// Without that result a field's overflow would go unseen, so a share of the particles empty their pixel's word into the
// sums as they pass. _tray.py sets that share. Once the rest is emptied too, the sums are exactly those without a tray.
#include "sums.cl"

#define TRAY_SCATTER 0x9E3779B9u  // odd, so that multiplying by it permutes the numbers below any power of two

static inline global ulong *tray_word(global ulong *tray, uint mask, uint pixel) {
    return tray + (pixel * TRAY_SCATTER & mask);
}

static inline void tray_add(global ulong *word, global ulong *pixel, uint plane_size, uint3 light, bool empties) {
    atom_add(word, sums_packed(light));
    if (empties) sums_add(pixel, plane_size, as_uint3(sums_fields(atom_xchg(word, 0UL))));
}

#if !SPLAT_TRAY  // alone, and not as part of a step
kernel void empty_tray(global ulong *tray, uint mask, global ulong *sums, uint plane_size) {
    uint pixel = get_global_id(0);
    if (pixel >= plane_size) return;
    global ulong *word = tray_word(tray, mask, pixel);
    ulong left = *word;
    if (!left) return;
    *word = 0;
    sums_add(sums + pixel, plane_size, as_uint3(sums_fields(left)));
}
#endif

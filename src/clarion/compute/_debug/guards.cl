// Lowers found[2 * slot] to the first byte of a guard that differs from the pattern, and raises the next to the last.
// The guard runs from byte `start` to byte `stop`, and what is found is counted from `start`.
kernel void find_damage(global const uint *memory, ulong start, ulong stop, uint pattern, global int *found, int slot) {
    ulong word = start / 4 + get_global_id(0);
    if (4 * word >= stop || memory[word] == pattern) return;
    uint changed = memory[word] ^ pattern;
    for (ulong byte = max(4 * word, start); byte < 4 * word + 4; byte++) {
        if (((uchar *)&changed)[byte % 4]) {
            atomic_min(found + 2 * slot, (int)(byte - start));
            atomic_max(found + 2 * slot + 1, (int)(byte - start));
        }
    }
}

// Makes the visitor of reading.py take sorted particles in slot order on a CPU. Reading two scattered arrays is quicker
// there than writing to every column at scattered rows.
#if IS_SORTED && SERIAL_TILES
#define VISITS_BY_SLOT

// Turns a slot into the index of its entry. Returns false if it has none, or is not among those that are being read.
INLINE bool find_visited(const System *system, uint *index, VISIT_PARAMETERS) {
    uint slot = *index;
    if (slot - gather_first >= gather_count) return false;
    uint later = gather_entries[min(slot + 16, gather_first + gather_count - 1)];
    CLARION_PREFETCH_FOR_WRITE(system->entry_positions + later);
    CLARION_PREFETCH_FOR_WRITE(system->entry_velocities + later);
    *index = gather_entries[slot];
    return slot_at(system, *index) == slot;
}
#endif

// Keeps the books of free slots: `vacant` counts them for each tile.
#include "storage.cl"

// Deals `births` to the first tiles that have room. One work-group runs it.
// allotted[tile] is the tile's first birth, and allotted[tiles] the number that found room.
kernel void allot(global uint *vacant, global uint *allotted, uint tiles, uint births, global ulong *dropped) {
    local uint room[GROUP];
    uint item = get_local_id(0), share = (tiles + GROUP - 1) / GROUP;
    uint first = min(item * share, tiles), end = min(first + share, tiles), own = 0;
    for (uint tile = first; tile < end; tile++) own += vacant[tile];
    room[item] = own;
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint earlier = item >= reach ? room[item - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        room[item] += earlier;
    }
    uint next = min(room[item] - own, births);
    for (uint tile = first; tile < end; tile++) {
        allotted[tile] = next;
        if (next == births) continue;
        uint taken = min(vacant[tile], births - next);
        vacant[tile] -= taken;
        next += taken;
    }
    if (item == GROUP - 1) {
        allotted[tiles] = next;
        *dropped += births - next;
    }
}

// Puts the user's particles in the slots that `allot` dealt; a work-item fills a tile. Null arrays give defaults.
kernel void insert(STORAGE_PARAMETERS, global const uint *allotted, uint pool_end, global const float *positions,
                   global const float *velocities, global const float *lifetimes, global const uint *colors,
                   global ulong *ids) {
    const Storage storage = STORAGE;
    uint tile = get_global_id(0), next = allotted[tile], end = allotted[tile + 1];
    for (uint slot = max(tile * TILE, pool_end); next < end; slot++) {
        if (age[slot] >= 0) continue;
        Newborn born = {vload3(next, positions), velocities ? vload3(next, velocities) : (float3)0, 0,
                        lifetimes ? lifetimes[next] : 0, colors ? colors[next] : 0};
        uint own_generation = generation[slot] + 1;
        store_newborn(&storage, slot, own_generation, born);
        ids[next++] = upsample(own_generation, slot);
    }
}

// The ids are distinct, and their slots lie within the arrays.
kernel void remove_ids(global const ulong *ids, global float *age, global const uint *generation, global uint *vacant,
                       uint pool_end, global uint *removed) {
    ulong id = ids[get_global_id(0)];
    uint slot = (uint)id;
    if (generation[slot] != id >> 32 || age[slot] < 0) return;
    age[slot] = DEAD;
    if (slot >= pool_end) atomic_inc(vacant + slot / TILE);
    atomic_inc(removed);
}

// Writes down the ages and generations that a clocked pool only implied.
kernel void unwind_clock(global float *age, global uint *generation, uint size, uint cursor, uint lap, float interval,
                         float youngest) {
    uint slot = get_global_id(0);
    age[slot] = (cursor - 1 - slot + (slot < cursor ? 0 : size)) * interval + youngest;
    generation[slot] = lap + (slot < cursor);
}

// Adds a tile's live particles among the first `end` slots to `count`.
kernel void count_live(global const float *age, uint end, global uint *count) {
    uint first = get_global_id(0) * TILE, live = 0;
    for (uint slot = first; slot < min(first + TILE, end); slot++) live += age[slot] >= 0;
    atomic_add(count, live);
}

// The free list. `free_counts` has the number of free slots in each tile, and births are allocated in slot order.
#include "storage.cl"

// A work-group takes a block of tiles, SHARE to each work-item.
#define SHARE (BLOCK / GROUP)

// The sum of `value` over this work-item and those before it.
static inline uint running_sum(uint value, local uint *sums) {
    uint item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[item] = value;
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint earlier = item >= reach ? sums[item - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[item] += earlier;
    }
    return sums[item];
}

static inline uint room_in_share(global const uint *free_counts, uint tiles) {
    uint first = get_global_id(0) * SHARE, room = 0;
    for (uint tile = first; tile < min(first + SHARE, tiles); tile++) room += free_counts[tile];
    return room;
}

kernel void sum_blocks(global const uint *free_counts, uint tiles, global uint *block_room) {
    local uint sums[GROUP];
    uint room = running_sum(room_in_share(free_counts, tiles), sums);
    if (get_local_id(0) == GROUP - 1) block_room[get_group_id(0)] = room;
}

// Allocates `births` to the first tiles that have room. The first block does not read `block_room`.
// If `has_later`, `later` counts further births, which the host does not know of. It is never null, as Rusticl on
// llvmpipe reads a uniform address even in a branch that is not taken.
// allocated[tile] is the tile's first birth, and allocated[tiles] the number that found room.
kernel void allocate(global uint *free_counts, uint tiles, global const uint *block_room, uint births,
                     uint has_later, global const uint *later, global uint *allocated, global ulong *dropped) {
    local uint sums[GROUP];
    if (has_later) births += *later;
    uint earlier = 0, own = room_in_share(free_counts, tiles), first = get_global_id(0) * SHARE;
    for (uint block = get_local_id(0); block < get_group_id(0); block += GROUP) earlier += block_room[block];
    running_sum(earlier, sums);
    barrier(CLK_LOCAL_MEM_FENCE);
    earlier = sums[GROUP - 1];
    uint next = min(earlier + running_sum(own, sums) - own, births);
    for (uint tile = first; tile < min(first + SHARE, tiles); tile++) {
        uint taken = min(free_counts[tile], births - next);
        allocated[tile] = next;
        free_counts[tile] -= taken;
        next += taken;
    }
    if (get_global_id(0) == get_global_size(0) - 1) {
        allocated[tiles] = next;
        *dropped += births - next;
    }
}

// A shard uses the next two kernels in place of the two above. A work-item takes a stripe.
#define EACH_TILE_OF_STRIPE(tile) \
    for (uint tile = get_global_id(0) * stripe_tiles, end = min(tile + stripe_tiles, tiles); tile < end; tile++)

kernel void sum_stripes(global const uint *free_counts, uint tiles, uint stripe_tiles, global uint *rooms) {
    uint room = 0;
    EACH_TILE_OF_STRIPE(tile) room += free_counts[tile];
    rooms[get_global_id(0)] = room;
}

// Other shards' births lie between two stripes, so a stripe's last tile may be allocated more than it has room for.
kernel void allocate_stripes(global uint *restrict free_counts, uint tiles, uint stripe_tiles,
                             global const uint *starts, uint placed, global uint *restrict allocated) {
    uint next = starts[get_global_id(0)];
    EACH_TILE_OF_STRIPE(tile) {
        uint taken = min(free_counts[tile], placed - next);
        allocated[tile] = next;
        free_counts[tile] -= taken;
        next += taken;
    }
    if (get_global_id(0) == 0) allocated[tiles] = placed;
}

// Puts the user's particles in the slots that `allocate` chose; a work-item fills a tile. Null arrays give defaults.
kernel void insert(STORAGE_PARAMETERS, global const uint *allocated, uint pool_end, global const float *places,
                   global const float *speeds, global const float *lifetimes, global const uint *colors,
                   global ulong *ids, uint stripe_bits, uint shard, uint shards) {
    const System system = STORAGE;
    uint tile = get_global_id(0), next = allocated[tile], end = allocated[tile + 1];
    for (uint slot = max(tile * TILE, pool_end); next < end && slot < (tile + 1) * TILE; slot++) {
        if (age[slot] >= 0) continue;
        Newborn born = {vload3(next, places), speeds ? vload3(next, speeds) : (float3)0, 0,
                        lifetimes ? lifetimes[next] : 0, colors ? colors[next] : 0};
        uint own_generation = generation[slot] + 1;
        store_newborn(&system, slot, own_generation, born);
        ids[next++] = upsample(own_generation, slot + stripe_shift(slot, stripe_bits, shard, shards));
    }
}

// Frees the slots of the ids that are still alive. The ids must be distinct, and their slots within the arrays.
kernel void remove_ids(global const ulong *ids, global float *age, global const uint *generation,
                       global uint *free_counts, uint pool_end, global uint *removed) {
    ulong id = ids[get_global_id(0)];
    uint slot = (uint)id;
    if (generation[slot] != id >> 32 || age[slot] < 0) return;
    age[slot] = DEAD;
    if (slot >= pool_end) atomic_inc(free_counts + slot / TILE);
    atomic_inc(removed);
}

// Sets the positions and velocities that are given, and counts the ids that are alive. The others become all ones.
// `indices` has the place where each slot's motion is stored, unless that is the slot itself.
kernel void write_motions(STORAGE_PARAMETERS, global ulong *ids, global const uint *indices, global const float *places,
                          global const float *speeds, uint high_water, global uint *alive, uint stripe_bits, uint shard,
                          uint shards) {
    const System system = STORAGE;
    uint row = get_global_id(0), whole = (uint)ids[row], slot = own_slot(whole, stripe_bits, shards);
    bool is_here = (whole >> stripe_bits) % shards == shard && slot < high_water;
    if (!is_here || generation[slot] != ids[row] >> 32 || age[slot] < 0) {
        ids[row] = ULONG_MAX;
        return;
    }
    uint index = indices ? indices[slot] : slot;
    if (places) write_position(&system, index, vload3(row, places));
    if (speeds) write_velocity(&system, index, vload3(row, speeds));
    atomic_inc(alive);
}

// Copies each row of `source` to the slot of its id. An id of all ones stands for a row that has no slot here.
kernel void scatter_rows(global const ulong *ids, global const void *source, global void *target, uint row_bytes,
                         uint stripe_bits, uint shards) {
    size_t row = get_global_id(0);
    if (ids[row] == ULONG_MAX) return;
    global const uchar *from = (global const uchar *)source + row * row_bytes;
    global uchar *to = (global uchar *)target + (size_t)own_slot((uint)ids[row], stripe_bits, shards) * row_bytes;
    for (uint k = 0; k < row_bytes; k++) to[k] = from[k];
}

// Writes down the ages and generations that a clocked pool only implied, and frees the slots that it hid.
kernel void unwind_clock(STORAGE_PARAMETERS, global uint *free_counts, uint tiles, uint size, uint cursor, uint lap,
                         float interval, float youngest, uint stripe_bits, uint shard, uint shards) {
    const System system = STORAGE;
    uint slot = get_global_id(0), whole = slot + stripe_shift(slot, stripe_bits, shard, shards);
    age[slot] = (cursor - 1 - whole + (whole < cursor ? 0 : size)) * interval + youngest;
    generation[slot] = lap + (whole < cursor);
    if (slot_is_hidden(&system, slot)) {
        age[slot] = DEAD;
        count_lost(free_counts + tiles, 1);
    }
}

// Adds a tile's live particles among the first `end` slots to `count`.
kernel void count_live(STORAGE_PARAMETERS, uint end, global uint *count) {
    const System system = STORAGE;
    uint first = get_global_id(0) * TILE, live = 0;
    if (age) for (uint slot = first; slot < min(first + TILE, end); slot++) live += age[slot] >= 0;
    else for (uint slot = first; slot < min(first + TILE, end); slot++) live += !slot_is_hidden(&system, slot);
    atomic_add(count, live);
}

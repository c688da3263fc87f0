"""How particles are kept on the device: their attributes, arrays, tiles and free list."""

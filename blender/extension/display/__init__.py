"""Shows particles in Blender, as points or as a liquid's surface."""

"""The film that every renderer draws into, and its tone mapper.

A sample is linear light, alpha and depth. The film stores those only for `keep_layers()` or a transparent background,
so an ordinary frame needs no float buffer.

Files and textures use exact sRGB. Particles, colliders and the liquid use a power of 2, and the ray tracer 2.2. Opaque
particles, darts, spheres, alpha sprites and colliders are shaded in encoded colour, which the film decodes. Additive
light has an alpha of 0, and the depth of the nearest particle's centre.
"""

// The light on colliders and on particles' meshes. Vectors are of unit length, and `toward` points at the camera.
#pragma once

#define SUN ((float3)(-0.36f, -0.40f, 0.843f))

// The factor on a display-encoded colour, from the sky, a lamp at the camera, and this share of the sun.
static inline float diffuse_gain(float3 normal, float3 toward, float sun) {
    return native_sqrt(0.12f + 0.08f * normal.z + 0.16f * fabs(dot(normal, toward)) + 0.64f * sun);
}

// Blinn and Phong's highlight of the sun. `halfway` is midway between the sun and `toward`.
static inline float highlight(float3 normal, float3 halfway) {
    float shine = fmax(dot(normal, halfway), 0.0f);
    for (int i = 0; i < 6; i++) shine *= shine;
    return shine;
}

// Colliders of thin glass. They tint what lies behind them and reflect a bright room, but bend no light.
#pragma once

#define MOST_PANES 6  // that a ray passes through

// The encoded light of a room with a window toward the sun, and a dimmer one opposite. Their edges draw the shape.
static inline float room(float3 ray, float3 sun) {
    float2 level = ray.xy * native_rsqrt(dot(ray.xy, ray.xy) + 1e-9f);
    float bearing = dot(level, sun.xy) * native_rsqrt(dot(sun.xy, sun.xy) + 1e-9f);
    float tall = smoothstep(-0.35f, -0.1f, ray.z) * (1.0f - smoothstep(0.7f, 0.85f, ray.z));
    float windows = (7.0f + 6.0f * ray.z) * smoothstep(0.965f, 0.985f, bearing);
    windows += 1.5f * smoothstep(0.8f, 1.0f, -bearing);
    return 0.65f + 0.45f * ray.z + tall * windows;
}

// One pane's encoded colour, premultiplied by its alpha. `toward` points at the camera.
static inline float4 pane(float3 color, float3 normal, float3 toward, float3 sun) {
    float facing = fmin(fabs(dot(normal, toward)), 1.0f), grazing = 1.0f - facing;
    float fresnel = 0.04f + 0.7f * grazing * grazing * grazing * grazing;  // Schlick's, a little broader
    float mirrored = fresnel * room(2.0f * facing * normal - toward, sun);
    float cover = fmin(fmax(mirrored, fresnel), 0.9f), tint = 0.03f * (1.0f - cover) / (facing + 0.1f);
    return (float4)(fmin(mirrored, cover) + color * tint, cover + tint);
}

// The nearest pane on a ray.
typedef struct {
    float4 color;
    float depth;
    global const Shape *shape;
} Pane;

// All the glass on a ray up to a depth, as `pane` gives it.
static inline float4 glass_before(const World *world, float3 eye, float3 ray, float limit, float3 sun, Pane *nearest) {
    float4 total = 0.0f;
    float depth = 0.0f;
    *nearest = (Pane){(float4)(0.0f), FLT_MAX, 0};
    for (int count = 0; count < MOST_PANES; count++) {
        Hit hit = closest_hit(world, eye + ray * depth, ray, true);
        if (!hit.shape || depth + hit.depth >= limit) break;
        depth += hit.depth;
        total += (1.0f - total.w) * pane(hit.color, hit.smooth, -normalize(ray), sun);
        if (count == 0) *nearest = (Pane){total, depth, hit.shape};
        depth *= 1.0001f;
    }
    return total;
}

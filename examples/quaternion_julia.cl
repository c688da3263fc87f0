// A slice through a Julia set of the quaternions, on a floor. quaternion_julia.py runs it.
#include <clarion/quaternion.h>

typedef struct { float3 position; float16 rays; } Camera;  // `rays` takes (column, row, 1) to a direction
typedef struct { float4 c; int iterations; float cut; float3 shell, core; } Fractal;  // nothing is above `cut`
typedef struct { float3 direction, color; float softness; } Sun;
typedef struct { float height; float3 color; } Floor;
typedef struct { Camera camera; Fractal fractal; Sun sun; Floor floor; float3 sky; int samples_across; } Config;

#define RADIUS 1.6f  // of a ball that holds the set
#define TOUCH 7e-4f

// How far one can surely go from p without meeting the set, and how near p's orbit comes to the origin.
float2 probe(const Fractal *fractal, float3 p) {
    float4 z = (float4)(p.y, p.z, 0, p.x);
    float squared = dot(z, z), nearest = squared, stretch = 1;  // all three are squares
    for (int i = 0; i < fractal->iterations && squared < 64; i++) {
        stretch *= 4 * squared;
        z = clarion_quat_multiply(z, z) + fractal->c;
        squared = dot(z, z);
        nearest = min(nearest, squared);
    }
    float away = squared > 1 ? 0.25f * native_log(squared) * native_sqrt(squared / stretch) : 0;
    away = min(away, 0.005f + 0.2f * fast_length(p));  // the estimate is too bold near the origin
    return (float2)(max(away, p.z - fractal->cut), nearest);
}

// Where a ray enters and leaves the ball. If it misses, it leaves first.
float2 through_ball(float3 from, float3 ray) {
    float middle = -dot(from, ray), reach = RADIUS * RADIUS + middle * middle - dot(from, from);
    return reach > 0 ? (float2)(max(middle - sqrt(reach), 0.0f), middle + sqrt(reach)) : (float2)(1, 0);
}

float distance_to_hit(const Fractal *fractal, float3 from, float3 ray) {
    float2 span = through_ball(from, ray);
    for (float t = span.x, away; t < span.y; t += away)
        if ((away = probe(fractal, from + t * ray).x) < TOUCH) return t;
    return INFINITY;
}

// From 0 in full shadow to 1. A ray that only just clears the set is in the penumbra.
float sunlight(const Config *config, float3 from) {
    float2 span = through_ball(from, config->sun.direction);
    float light = 1;
    for (float t = max(span.x, 0.01f), away; t < span.y && light > 0.01f; t += max(away, 0.01f)) {
        away = probe(&config->fractal, from + t * config->sun.direction).x;
        light = min(light, away / (config->sun.softness * t));
    }
    return smoothstep(0.0f, 1.0f, light);
}

float3 normal_at(const Fractal *fractal, float3 p) {
    float3 slope = 0;
    for (int i = 0; i < 4; i++) {  // the corners of a tetrahedron
        float3 corner = (float3)(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i % 3 ? -1 : 1);
        slope += corner * probe(fractal, p + TOUCH * corner).x;
    }
    return normalize(slope);
}

float3 shade_set(const Config *config, float3 p, float3 ray) {
    const Fractal *fractal = &config->fractal;
    float3 normal = normal_at(fractal, p), mirrored = ray - 2 * dot(ray, normal) * normal;
    float depth = sqrt(probe(fractal, p).y);
    float3 color = fractal->shell * mix(0.35f, 1.0f, smoothstep(0.1f, 0.6f, depth));
    if (p.z > fractal->cut && normal.z > 0.9f) color = fractal->core * (0.03f + 3 * exp(-12 * depth));
    float open = clamp(probe(fractal, p + 0.03f * normal).x / 0.024f + probe(fractal, p + 0.12f * normal).x / 0.12f,
                       0.0f, 1.0f);  // creases see less of the sky
    float facing = dot(normal, config->sun.direction);
    float3 sun = facing > 0 ? config->sun.color * facing * sunlight(config, p + 0.004f * normal) : (float3)(0);
    float3 ambient = config->sky * (0.65f + 0.35f * normal.z) + 0.05f * config->sun.color * color * (1 - normal.z);
    float gloss = 0.05f + 0.9f * pown(clamp(1 + dot(ray, normal), 0.0f, 1.0f), 4);
    float highlight = pown(max(dot(mirrored, config->sun.direction), 0.0f), 40);
    return color * (sun + open * open * ambient) + 0.8f * highlight * sun
           + 2 * gloss * open * config->sky * smoothstep(0.0f, 0.6f, mirrored.z);
}

float3 trace(const Config *config, float3 ray) {
    float3 eye = config->camera.position, haze = 0.012f * config->sky;
    float to_set = distance_to_hit(&config->fractal, eye, ray);
    if (to_set < INFINITY) return shade_set(config, eye + to_set * ray, ray);
    if (ray.z >= 0 || eye.z < config->floor.height) return haze;
    float3 p = eye + (config->floor.height - eye.z) / ray.z * ray;
    float3 light = config->sun.color * config->sun.direction.z * sunlight(config, p) + 0.6f * config->sky;
    return haze + config->floor.color * light * exp(-0.16f * dot(p.xy, p.xy));  // a pool of light
}

kernel void paint(write_only image2d_t picture, Config config) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    int n = config.samples_across;
    float3 sum = 0;
    for (int i = 0; i < n * n; i++) {
        float2 place = convert_float2(pixel) + ((float2)(i % n, i / n) + 0.5f) / n;
        float3 ray = normalize(clarion_mat3_apply(config.camera.rays, (float3)(place, 1)));
        sum += 1 - exp(-trace(&config, ray));  // as film responds, so that highlights do not clip
    }
    write_imagef(picture, pixel, (float4)(powr(sum / (n * n), 1 / 2.2f), 1));
}

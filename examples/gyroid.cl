// A ray-marched ball of gyroid with a lamp inside. Run `clarion run gyroid.cl`, and drag to orbit it.

#define FLOOR -0.9f
#define FAR 30.0f
#define SUN ((float3)(-0.36f, -0.48f, 0.8f))
#define LAMP ((float3)(1.0f, 0.32f, 0.06f))

float smooth_max(float a, float b, float blend) {
    float overlap = max(blend - fabs(a - b), 0.0f);
    return max(a, b) + 0.25f * overlap * overlap / blend;
}

// No more than the distance from p to the ball's surface.
float ball(float3 p, float time) {
    float shell = fabs(length(p) - 0.78f) - 0.12f;
    if (shell > 0.1f) return shell;
    float3 q = 8.0f * p + (float3)(0.0f, 0.0f, 0.6f * time);
    float sheet = (fabs(dot(native_sin(q), native_cos(q.yzx))) - 0.3f) / 14.0f;
    return smooth_max(shell, sheet, 0.04f);
}

float3 ball_normal(float3 p, float time) {
    float2 e = (float2)(0.001f, -0.001f);
    return normalize(e.xyy * ball(p + e.xyy, time) + e.yyx * ball(p + e.yyx, time) +
                     e.yxy * ball(p + e.yxy, time) + e.xxx * ball(p + e.xxx, time));
}

// How much of a light reaches p from `reach` metres away, with a soft edge to the shadow.
float visibility(float3 p, float3 toward, float reach, float time) {
    float light = 1.0f, t = 0.02f;
    for (int i = 0; i < 48 && t < reach && light > 0.01f; i++) {
        float gap = ball(p + t * toward, time);
        light = min(light, 24.0f * gap / t);
        t += max(gap, 0.015f);
    }
    return smoothstep(0.0f, 1.0f, light);
}

float3 sky(float3 ray) { return mix((float3)(0.030f, 0.042f, 0.07f), (float3)(0.004f, 0.008f, 0.02f), fabs(ray.z)); }

float3 shade(float3 p, float3 normal, float3 ray, float3 albedo, float gloss, float time) {
    float radius = length(p);
    float3 inward = -p / radius, lifted = p + 0.005f * normal;
    float3 sun = (float3)(0.75f, 0.85f, 1.0f) * visibility(lifted, SUN, 3.0f, time);
    float3 lamp = 6.0f * LAMP * visibility(lifted, inward, radius, time) / (radius * radius);
    float3 light = sun * max(dot(normal, SUN), 0.0f) + lamp * max(dot(normal, inward), 0.0f) +
                   (float3)(0.07f, 0.11f, 0.18f) * (0.6f + 0.4f * normal.z);
    return albedo * light + gloss * sun * pown(max(dot(normal, normalize(SUN - ray)), 0.0f), 80);
}

kernel void gyroid(write_only image2d_t picture, float2 size, float time, float3 camera_position,
                   float3 camera_forward, float3 camera_right, float3 camera_up, float camera_focal) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 offset = convert_float2(pixel) + 0.5f - 0.5f * size;
    float3 eye = camera_position;
    float3 ray = normalize(camera_focal * camera_forward + offset.x * camera_right - offset.y * camera_up);

    float end = eye.z > FLOOR && ray.z < 0.0f ? min((FLOOR - eye.z) / ray.z, FAR) : FAR;
    float t = 0.0f;
    for (int i = 0; i < 128 && t < end; i++) {
        float gap = ball(eye + t * ray, time);
        if (gap < 0.3f * t / camera_focal) break;  // within a third of a pixel
        t += gap;
    }

    float3 color = sky(ray), p = eye + min(t, end) * ray;
    if (t < end) {
        color = shade(p, ball_normal(p, time), ray, (float3)(0.45f, 0.62f, 0.66f), 1.0f, time);
    } else if (end < FAR) {
        float3 ground = shade(p, (float3)(0.0f, 0.0f, 1.0f), ray, 0.12f, 0.0f, time);
        color = mix(color, ground, exp(-0.06f * dot(p.xy, p.xy)));
    }

    // The lamp glows along the part of the ray that is in front of what was hit.
    float3 closest = eye + clamp(-dot(eye, ray), 0.0f, min(t, end)) * ray;
    color += 0.05f * LAMP / (0.002f + pown(length(closest), 3) * 8.0f);
    write_imagef(picture, pixel, (float4)(sqrt(1.0f - exp(-color)), 1.0f));
}

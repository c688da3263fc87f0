// A Julia set. Run `clarion run julia.cl`, move the mouse and the sliders, then edit this file and save it.

#define ESCAPE 1e4f

float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// The richest sets have their constant near the edge of the Mandelbrot set's heart, where `radius` is 1.
float2 constant_near_heart(float angle, float radius) {
    float2 w = 0.5f * radius * (float2)(cos(angle), sin(angle));
    return w - times(w, w);
}

// From night blue through teal and cream to ember, and round again. In linear light.
float3 palette(float t) {
    float3 shade = 0.5f - 0.5f * cos(2 * M_PI_F * (t + (float3)(-0.10f, 0.02f, 0.12f)));
    return shade * shade;
}

// slider zoom = 1 from 0.5 to 20
// slider most_steps = 400 from 10 to 2000
// slider glow = #e65914
// slider sway = true
kernel void julia(write_only image2d_t picture, int2 size, float time, float2 mouse, float zoom, int most_steps,
                  float3 glow, int sway) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 extent = convert_float2(size);

    // Moving across takes the constant round the heart, and moving down away from it. It also sways by itself.
    float2 pointer = any(mouse != 0.0f) ? mouse / extent - 0.5f : (float2)(0.0f);
    float angle = 2.85f + 4.6f * pointer.x + 0.15f * cos(sway ? 0.25f * time : 0.0f);
    float2 c = constant_near_heart(angle, 1.024f + 0.07f * pointer.y);

    float pixel_width = max(3.3f / extent.x, 2.25f / extent.y) / zoom;
    float2 z = (convert_float2(pixel) + 0.5f - 0.5f * extent) * pixel_width;
    float stretch = 1.0f;  // how much the steps so far have magnified this pixel
    float nearest = 4.0f;  // the orbit's closest pass by the origin, squared
    float squared = dot(z, z);
    int n = 0;
    for (; n < most_steps && squared < ESCAPE; n++) {
        stretch *= 2.0f * sqrt(squared);
        z = times(z, z) + c;
        squared = dot(z, z);
        nearest = min(nearest, squared);
    }

    float3 color = glow * exp(-14.0f * sqrt(nearest)) + (float3)(0.02f, 0.004f, 0.01f);
    if (squared >= ESCAPE) {
        float steps = n + 1 - log2(0.5f * log2(squared));  // without bands
        float pixels_away = 0.25f * sqrt(squared) * log(squared) / (stretch * pixel_width);
        color = palette(0.072f * sqrt(max(steps, 0.0f)) - 0.12f) * smoothstep(-2.0f, 24.0f, steps);
        color = mix((float3)(1.0f, 0.72f, 0.32f), color, smoothstep(-0.15f, 0.45f, pixels_away));
    }
    write_imagef(picture, pixel, (float4)(sqrt(color + (float3)(0.0003f, 0.0005f, 0.003f)), 1.0f));
}

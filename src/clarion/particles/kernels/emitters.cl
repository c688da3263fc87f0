// Turns an emitter and a particle's dice into a newborn.
#pragma once
#include "random.cl"
#include "storage.cl"

enum { BALL, DISC, BOX, VERTICES, SURFACE, PICTURE };  // as Shape in _emitters.py

// A birthplace in the emitter's own space.
typedef struct {
    float3 position, normal;
    float4 color;
    float clearance;  // how far to lift it along the normal, so that rounding cannot put it behind a surface
} Site;

INLINE float4 unpack_color(uint rgba) { return convert_float4(as_uchar4(rgba)) * (1.0f / 255); }

INLINE float2 roll_circle(Dice *dice) {
    float angle = M_PI_F * roll_signed(dice);
    return (float2)(native_cos(angle), native_sin(angle));
}

// Uniform over the cap of the unit sphere that is `height` deep around `axis`. A height of 2 is the whole sphere.
INLINE float3 roll_cap(Dice *dice, float3 axis, float height) {
    float drop = height * roll(dice);
    float2 across = roll_circle(dice) * sqrt(drop * (2 - drop));
    float3 side = normalize(fabs(axis.x) > fabs(axis.z) ? (float3)(-axis.y, axis.x, 0) : (float3)(0, -axis.z, axis.y));
    return axis * (1 - drop) + side * across.x + cross(axis, side) * across.y;
}

// Each row of a table starts with the running share of the weights.
INLINE global const uint *roll_row(Dice *dice, constant Emitter *emitter, global const uint *tables, uint width) {
    global const uint *table = tables + emitter->table_start;
    uint share = roll_bits(dice), low = 0, high = emitter->table_rows - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (share < table[middle * width]) high = middle;
        else low = middle + 1;
    }
    return table + low * width + 1;
}

INLINE float3 floats_at(global const uint *words) { return as_float3(vload3(0, words)); }

INLINE Site roll_site(Dice *dice, constant Emitter *emitter, global const uint *tables) {
    Site site = {(float3)0, (float3)(0, 0, 1), (float4)1, 0};
    float3 size = vload3(0, emitter->dimensions);
    switch (emitter->shape) {
    case BALL:  // size: the outer radius, and the inner one's share of it
        site.normal = roll_cap(dice, site.normal, 2);
        site.position = site.normal * size.x * cbrt(mix(size.y * size.y * size.y, 1.0f, roll(dice)));
        break;
    case DISC:  // the same
        site.position.xy = roll_circle(dice);
        site.position *= size.x * sqrt(mix(size.y * size.y, 1.0f, roll(dice)));
        break;
    case BOX:
        site.position.x = roll(dice);
        site.position.y = roll(dice);
        site.position.z = roll(dice);
        site.position = (site.position - 0.5f) * size;
        break;
#if HAS_TABLES
    case VERTICES: {  // size: the largest coordinate. A row: position, normal, colour
        global const uint *row = roll_row(dice, emitter, tables, 8);
        site.position = floats_at(row);
        site.normal = floats_at(row + 3);
        site.color = unpack_color(row[6]);
        site.clearance = 4e-6f * size.x;
        break;
    }
    case SURFACE: {  // a row: three corners, the normal, three colours
        global const uint *row = roll_row(dice, emitter, tables, 16);
        float reach = sqrt(roll(dice)), c = reach * roll(dice), b = reach - c, a = 1 - reach;
        site.position = a * floats_at(row) + b * floats_at(row + 3) + c * floats_at(row + 6);
        site.normal = floats_at(row + 9);
        site.color = a * unpack_color(row[12]) + b * unpack_color(row[13]) + c * unpack_color(row[14]);
        site.clearance = 4e-6f * size.x;
        break;
    }
    case PICTURE: {  // size: a pixel's width, columns, rows. A row: the pixel's index, colour
        global const uint *row = roll_row(dice, emitter, tables, 3);
        uint columns = size.y;
        site.position.x = (row[0] % columns + roll(dice) - size.y / 2) * size.x;
        site.position.y = (size.z / 2 - row[0] / columns - roll(dice)) * size.x;
        site.color = unpack_color(row[1]);
        break;
    }
#endif
    }
    return site;
}

// By the matrix of cofactors, which keeps a normal square to its surface under any stretch.
INLINE float3 transform_normal(constant float *m, float3 normal) {
    float3 a = vload3(0, m), b = vload3(0, m + 4), c = vload3(0, m + 8);
    float3 turned = (float3)(dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal));
    return dot(a, cross(b, c)) < 0 ? -turned : turned;
}

// A particle born at the fraction `when` of a step. Its age is that at the step's start, so it is not positive.
INLINE Newborn emit(Dice *dice, constant Emitter *emitter, global const uint *tables, int layer_site, float when,
                    float dt) {
    Site site = roll_site(dice, emitter, tables);
    if (layer_site >= 0) {  // a sunflower's spiral packs the nozzle evenly; the later sites start further on
        float angle = 2 * M_PI_F * 0x1p-32f * (layer_site * 0x9e3779b9u);
        float reach = emitter->sites > 1 ? emitter->dimensions[0] * sqrt((layer_site + 0.5f) / emitter->sites) : 0;
        site.position = (float3)(reach * cos(angle), reach * sin(angle), layer_site * emitter->site_rise);
    }
    constant float *start = emitter->frames, *end = emitter->frames + 12;
    float3 early = transform_point(start, site.position), travel = transform_point(end, site.position) - early;
    float3 normal = mix(transform_normal(start, site.normal), transform_normal(end, site.normal), when);
    normal = any(normal != 0.0f) ? normalize(normal) : (float3)(0, 0, 1);

    Newborn born;
    born.position = early + travel * when;
    if (site.clearance > 0)
        born.position += normal * (site.clearance * length(transform_vector(end, site.normal))
                                   + 4e-6f * length(born.position));
    float3 direction = roll_cap(dice, normal, emitter->cone_height);
    born.velocity = direction * emitter->speed * (1 + emitter->speed_spread * roll_signed(dice))
                    + vload3(0, emitter->velocity) + (dt > 0 ? travel * (emitter->inherit / dt) : (float3)0);
    born.lifetime = emitter->lifetime * max(1 + emitter->lifetime_spread * roll_signed(dice), 1e-6f);
    born.color = as_uint(convert_uchar4_sat(site.color * vload4(0, emitter->color) * 255 + 0.5f));
    born.age = -when * dt;
    return born;
}

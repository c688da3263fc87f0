// How sand, snow and jelly answer a deformation. All are isotropic, so a particle keeps a symmetric strain in place of
// its deformation gradient, and none needs a singular value decomposition.
#pragma once
#include "tensors.cl"

enum { SAND, SNOW, JELLY };  // as in model.py

typedef struct {
    int kind;
    float mu, lambda;  // Lamé's moduli, in Pa
    float3 own;        // the kind's own constants
} Material;

INLINE Material material_of(float8 constants) {
    Material material = {(int)constants.s0, constants.s1, constants.s2, constants.s345};
    return material;
}

typedef struct {
    Symmetric elastic;  // Hencky's strain; for jelly, F Fᵀ - I
    lane plastic;       // the logarithm of the volume that it has gained without stress
} Strain;

#define LOOSEST 2.5f            // the greatest `plastic`
#define MOST_STIFFENING 2.5f    // of packed snow; as in model.py
#define MOST_JELLY_STRAIN 6.0f  // the trace, at which it is nearly three times as long
#define DILATANCY 2.0f          // how quickly sheared sand finds its packing, for each unit of strain
#define SETTLING_RATE 20.0f     // 1/s, for sand that is far from its packing

// Adds the stretching, and turns the strain with the spin (Jaumann's rate).
INLINE Symmetric hencky_after(Symmetric strain, Gradient rate) {
    Gradient spin = antisymmetric_part(rate);
    return symmetric_mad(symmetric_mad(strain, symmetric_part(rate), 1.0f), symmetric_part(product(spin, strain)), 2.0f);
}

// Grains rub as they spring back, and return only part of the work that was done on them. This gives the share of a
// strain that is kept as it shrinks. Unlike a viscosity, it needs no shorter step.
INLINE lane kept_in_unloading(Symmetric before, Symmetric after) {
    return native_sqrt(lesser(native_divide(squared_norm(after), squared_norm(before) + 1e-30f), 1.0f));
}

// Drucker and Prager's cone (Klár et al. 2016). Grains that part must close up again before they bear a load
// (Tampubolon et al. 2017). That tally drifts, so shear draws it towards the measured `packing`, which is 1 at rest.
INLINE void deform_sand(Material material, Strain *strain, Gradient rate, lane packing, float dt) {
    float slope = material.own.x, cohesion = material.own.y, stretch = material.own.z;
    Symmetric trial = hencky_after(strain->elastic, rate);
    lane volume = trace(trial) + strain->plastic;
    lane far_off = greater(0.5f - packing, 0.0f) + saturated(packing - 1.4f);
    lane pull = DILATANCY * native_sqrt(squared_norm(symmetric_part(rate))) + SETTLING_RATE * dt * far_off;
    volume += lesser(pull, 0.5f) * (native_divide(2 - 2 * packing, 1 + packing) - volume);

    lane bonded = saturated(1.5f - 3 * strain->plastic), elastic = lesser(volume, stretch * bonded);
    strain->plastic = lesser(volume - elastic, LOOSEST);
    Symmetric shear = deviator(trial);
    lane strength = greater(cohesion * bonded - slope * elastic, 0.0f);
    lane kept = lesser(strength * native_rsqrt(squared_norm(shear) + 1e-30f), kept_in_unloading(deviator(strain->elastic), shear));
    strain->elastic = plus_identity(symmetric_scale(shear, kept), elastic * (1.0f / 3));
}

INLINE lane hardening_of(Material material, lane plastic) { return native_exp(lesser(-material.own.z * plastic, 20.0f)); }

// Stomakhin et al. (2013). Stiffening without bound would need ever shorter steps, so past a point packed snow gets
// its strength from wider limits instead.
INLINE void deform_snow(Material material, Strain *strain, Gradient rate) {
    lane wider = greater(hardening_of(material, strain->plastic) * (1 / MOST_STIFFENING), 1.0f);
    Symmetric trial = hencky_after(strain->elastic, rate);
    Symmetric yielded = beyond_limits(trial, -lesser(material.own.x * wider, 0.5f), lesser(material.own.y * wider, 0.2f));
    strain->elastic = symmetric_scale(symmetric_mad(trial, yielded, -1.0f), kept_in_unloading(strain->elastic, trial));
    strain->plastic = lesser(strain->plastic + trace(trial) - trace(strain->elastic), LOOSEST);
}

// The left Cauchy-Green tensor b becomes G b Gᵀ, where G is I plus the rate. Leaving I out keeps small strains exact.
INLINE void deform_jelly(Strain *strain, Gradient rate) {
    Gradient moved = product(rate, plus_identity(strain->elastic, 1.0f));
    Symmetric next = symmetric_mad(symmetric_mad(strain->elastic, symmetric_part(moved), 2.0f), times_transpose(moved, rate), 1.0f);
    // Past these bounds it takes a set, which keeps the step stable and b invertible.
    next = symmetric_scale(next, native_divide(MOST_JELLY_STRAIN, greater(trace(next), MOST_JELLY_STRAIN)));
    strain->elastic = plus_identity(next, greater(-0.999f - volume_change(next), 0.0f));
}

// `rate` is the velocity gradient times dt.
INLINE void deform(Material material, Strain *strain, Gradient rate, lane packing, float dt) {
    if (material.kind == SAND) deform_sand(material, strain, rate, packing, dt);
    else if (material.kind == SNOW) deform_snow(material, strain, rate);
    else deform_jelly(strain, rate);
}

// Half of ln(1 + x), by a series that stays finite where a jelly is crushed flat.
INLINE lane half_log1p(lane x) {
    lane z = native_divide(x, greater(2 + x, 1.0f)), zz = z * z;
    return z * (1 + zz * (1.0f / 3 + zz * (1.0f / 5 + zz * (1.0f / 7 + zz * (1.0f / 9)))));
}

// Kirchhoff's stress, in Pa. Jelly is neo-Hookean, with a viscosity.
INLINE Symmetric stress_of(Material material, Strain strain, Gradient rate, float per_dt) {
    if (material.kind == JELLY) {
        Symmetric stress = symmetric_mad(symmetric_scale(strain.elastic, material.mu), symmetric_part(rate), 2 * material.own.x * per_dt);
        return plus_identity(stress, material.lambda * half_log1p(volume_change(strain.elastic)));
    }
    lane stiffening = 1.0f;
    if (material.kind == SNOW) stiffening = lesser(hardening_of(material, strain.plastic), MOST_STIFFENING);
    return plus_identity(symmetric_scale(strain.elastic, 2 * material.mu * stiffening), material.lambda * stiffening * trace(strain.elastic));
}

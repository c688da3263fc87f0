// One of Blender's force fields. kind: 0 force, 1 wind, 2 vortex, 3 turbulence. shape: 0 point, 1 line, 2 plane.
// falloff: 0 sphere, 1 tube, 2 cone. `along` and `across` each hold a falloff's start, end and power.
float3 offset = p - centre;
float height = dot(offset, axis);
float3 outward = offset - height * axis;
float3 away = shape == 0 ? offset : shape == 1 || kind == 2 ? outward : height * axis;
if (height * side < 0) return (float3)(0);

float reach = falloff == 0 ? length(away) : fabs(height);
float spread = falloff == 1 ? length(outward) : degrees(atan2(length(outward), height));
if (reach > along.y || (falloff != 0 && spread > across.y)) return (float3)(0);
float share = weight * powr(1 + fmax(reach - along.x, 0), -along.z);
if (falloff != 0) share *= powr(1 + fmax(spread - across.x, 0), -across.z);

float3 push = 0;
if (kind == 0) {
    push = normalize(away) * strength * share;
    if (gravitation != 0) push /= fmax(dot(away, away), 1e-8f);
} else if (kind == 1) {
    push = axis * strength * share;
} else if (kind == 2 && shape == 0) {
    push = normalize(cross(axis, offset)) * length(offset) * strength * share;
} else if (kind == 2) {  // draws the velocity towards a steady turn, and supplies the pull that the turn needs
    float3 turn = cross(axis, outward) * strength * share;
    push = turn - v + cross(axis, turn) * strength * share;
} else {  // two octaves of random vectors on a lattice, blended smoothly
    float3 at = (p - origin) / size;
    for (float octave = 1; octave > 0.4f; octave /= 2, at = 2 * at + 0.37f) {
        float3 cell = floor(at), blend = smoothstep(0.0f, 1.0f, at - cell);
        for (int corner = 0; corner < 8; corner++) {
            int3 far = (int3)(corner, corner >> 1, corner >> 2) & 1;
            uint3 site = as_uint3(convert_int3_sat(cell) + far);
            uint bits = clarion_hash(site.x + clarion_hash(site.y + clarion_hash(site.z + (uint)pattern)));
            float3 random = convert_float3((uint3)(bits, bits >> 10, bits >> 20) & 1023u) / 511.5f - 1;
            float3 nearness = mix(1 - blend, blend, convert_float3(far));
            push += random * nearness.x * nearness.y * nearness.z * octave * strength * share;
        }
    }
}
return push - flow * share * v;

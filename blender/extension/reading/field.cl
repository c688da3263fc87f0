// One of Blender's force fields.
// kind: 0 force, 1 wind, 2 vortex, 3 turbulence, 4 magnetic, 5 harmonic, 6 drag, 7 Lennard-Jones.
// shape: 0 point, 1 line, 2 plane. `size` is an eddy's width, a spring's rest length or a particle's radius.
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

float amount = strength, resistance = damping;
if (noise > 0) {  // new for each particle and step, with the spread and the upward bias of Blender's
    uint bits = clarion_hash(as_uint(p.x) + clarion_hash(as_uint(p.y) + clarion_hash(as_uint(p.z) + as_uint(t))));
    float4 random = convert_float4(as_uchar4(clarion_hash(bits + (uint)pattern))) / 255;
    float2 jitter = noise * copysign(random.xy, random.xy - 0.5f) / (1 + random.zw);
    amount += jitter.x;
    resistance += jitter.y;
}

float3 push = 0;
float drag = flow * share;  // in 1/s
if (kind == 0) {
    push = normalize(away) * amount * share;
    if (gravitation != 0) push /= fmax(dot(away, away), 1e-8f);
} else if (kind == 1) {
    push = axis * amount * share;
} else if (kind == 2 && shape == 0) {
    push = normalize(cross(axis, offset)) * length(offset) * amount * share;
} else if (kind == 2) {  // draws the velocity towards a steady turn, and supplies the pull that the turn needs
    float3 turn = cross(axis, outward) * amount * share;
    push = turn - v + cross(axis, turn) * amount * share;
} else if (kind == 4) {
    float3 lines = shape == 2 ? axis : normalize(cross(axis, away));
    push = cross(v, lines) * amount * share;
} else if (kind == 5) {
    push = (normalize(away) * size - away) * amount * share;
    drag = share > 0 ? 2 * resistance * sqrt(fabs(amount)) : 0;
} else if (kind == 6) {
    drag = (fmin(amount, 2) * length(v) + fmin(resistance, 2)) * share;
} else if (kind == 7) {
    float apart = fmax(length(away), 1e-6f), closeness = pown(fmin(size / apart, 100), 6);
    if (share > 0) push = away * amount * fmin(closeness * (closeness - 1) / apart, 2);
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
            push += random * nearness.x * nearness.y * nearness.z * octave * amount * share;
        }
    }
}
// However strong the drag, a step only brings a particle to the speed at which it balances the push.
return (push - drag * v) / fmax(drag * longest_step, 1);

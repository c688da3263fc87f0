// Normals that are smooth across gentle edges, whichever way the triangles are wound.

#define MOST_NEIGHBORS 256  // a larger fan is sampled

// The unit normal of a corner's triangle, and in w its angle at that corner. All 0 if it has no area.
static float4 corner_normal(uint corner, global const float *vertices, global const uint *indices) {
    uint first = corner - corner % 3;
    float3 here = vload3(indices[corner], vertices);
    float3 ahead = normalize(vload3(indices[first + (corner + 1) % 3], vertices) - here);
    float3 behind = normalize(vload3(indices[first + (corner + 2) % 3], vertices) - here);
    float3 normal = cross(ahead, behind);
    float sine = length(normal);
    return sine > 1e-7f ? (float4)(normal / sine, atan2(sine, dot(ahead, behind))) : (float4)(0);
}

// The corners that share place p are by_place[starts[p]] up to by_place[starts[p + 1]].
kernel void shade_corners(uint count, float crease_cosine, global const float *vertices, global const uchar4 *colors,
                          global const uint *indices, global const uint *places, global const uint *starts,
                          global const uint *by_place, global const float *given, global float4 *corners) {
    uint corner = get_global_id(0);
    if (corner >= count) return;
    float3 own = corner_normal(corner, vertices, indices).xyz, sum = own * 1e-6f;
    uint start = starts[places[corner]], end = starts[places[corner] + 1];
    for (uint i = start; i < end; i += 1 + (end - start) / MOST_NEIGHBORS) {
        float4 other = corner_normal(by_place[i], vertices, indices);
        float cosine = dot(own, other.xyz);
        if (fabs(cosine) > crease_cosine + 1e-6f) sum += other.xyz * copysign(other.w, cosine);
    }
    if (given) {  // the mesh's own normals
        float3 normal = vload3(indices[corner], given);
        if (fabs(dot(own, normal)) > crease_cosine + 1e-6f) sum = normal * copysign(1.0f, dot(own, normal));
    }
    // Three bytes fit a float exactly.
    uint4 color = convert_uint4(colors[indices[corner]]);
    corners[corner] = (float4)(normalize(sum), (float)(color.x | color.y << 8 | color.z << 16));
}

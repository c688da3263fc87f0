// A visitor that hands particles to the mesher. The positions of free slots have been set to NaN.
#define VISIT_PARAMETERS global float4 *surface_positions, global float4 *surface_velocities
#define VISIT_ARGUMENTS surface_positions, surface_velocities

void visit(Particle p, VISIT_PARAMETERS) {
    surface_positions[p.slot] = (float4)(p.position, as_float(convert_uchar4_sat(p.color * 255 + 0.5f)));
    surface_velocities[p.slot] = all(isfinite(p.velocity)) ? (float4)(p.velocity, 0) : (float4)0;
}

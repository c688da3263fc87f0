// The equations of Lorenz (1963), "Deterministic nonperiodic flow".
#pragma once

INLINE void lorenz_field(constant Lorenz *self, const System *system, const Batch *batch, Vec p, lane time,
                         Vec *velocity) {
    *velocity = vec(self->sigma * (p.y - p.x), p.x * (self->rho - p.z) - p.y, p.x * p.y - self->beta * p.z);
}

// The kernels of a gas's step that need nothing of its system's records.
#include "advection.cl"
#include "projection.cl"
#include "reaction.cl"
#if HAS_WALLS
#include "uncovering.cl"
#endif

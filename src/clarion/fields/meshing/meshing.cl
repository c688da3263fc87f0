// The mesher's program.
#include "splat.cl"
#include "blur.cl"
#include "level_set.cl"
#include "marching.cl"
#include "sampling.cl"

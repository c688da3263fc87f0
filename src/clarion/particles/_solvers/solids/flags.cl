// The bits of `wall_flags`, for kernels that need nothing else of the colliders.
#pragma once

enum { NEAR_WALL = 1, NEAR_THIN = 2, NEAR_DRAIN = 4, IN_SOLID = 8 };

// Each pixel sums the areas of the whitewater that covers it, in fixed point, so the particles' order plays no part.
#pragma once

// SUNKEN is all that lies behind the liquid's surface, and SUNKEN_DEPTH that times its depth there, up to 1.
enum { SPRAY_LAYER, FOAM_LAYER, SUNKEN_LAYER, SUNKEN_DEPTH_LAYER, WHITEWATER_LAYERS };

#define WHOLE_PIXEL 4096.0f
#define DEEPEST_SEEN 3.0f  // in lengths of the look's clarity; this is a depth of 1

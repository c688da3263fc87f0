// Where a liquid's tone curve starts to compress. It is high, so that colliders and the background keep their colour.
#pragma once
#define TONE_KNEE 0.67f

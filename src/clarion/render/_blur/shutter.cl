// Lets a visitor see particles at another time than the frame's, by extrapolating along their velocity.
// With SHUTTER_TIMED, `shutter` has the seconds from the frame's time, and the seconds that this pass stands for.
#pragma once

// A time before a particle's birth is reflected to as long after it. The particle then stands in for those that are
// born later in the exposure and do not exist yet, so a steady jet is as dense at its nozzle as further on.
#ifdef SHUTTER_AGELESS
#define SHUTTER_SINCE_BIRTH(time, age) (time)
#else
#define SHUTTER_SINCE_BIRTH(time, age) fmax(-2.0f * (age) - (time), time)
#endif

static inline Particle shutter_moved(Particle p, float seconds) {
    seconds = SHUTTER_SINCE_BIRTH(seconds, p.age);
    p.position += p.velocity * seconds;
    p.age += seconds;
    return p;
}

#if SHUTTER_TIMED
#define SHUTTER_PARAMETERS , float2 shutter
#define SHUTTER_ARGUMENTS , shutter
#define AT_SHUTTER_TIME(p) shutter_moved(p, shutter.x)
#else
#define SHUTTER_PARAMETERS
#define SHUTTER_ARGUMENTS
#define AT_SHUTTER_TIME(p) (p)
#endif

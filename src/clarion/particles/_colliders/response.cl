// The collision response: restitution, Coulomb friction, resting contact and creases.
//
// It is written over the SIMD layer and compiled twice: for one particle by scalar_response.cl, and for a CPU's whole
// batch by batch_sweep.cl. Each defines SIMD(name), which gives the names here their prefix. `if (!ANY(...)) return`
// is an ordinary early exit for one particle, and skips work that no lane of a batch needs.
//
// A contact is handled by `advance_to_contact`, `rebound` and `leave_contact`, in that order.

// What is left of a particle's step.
typedef struct {
    Vec position, velocity;
    Vec change;   // the change of velocity that the forces have yet to make
    lane span;    // the time that is left, in seconds
    Vec lift;     // moves the end of the path clear of the surfaces, and is no part of the velocity
    Vec carried;  // the mean velocity, over the span, of the surface at the last contact
    Vec support;  // the normal of the surface that it has just come to rest on, or zero
    mask buried;  // whether the last contact found it deep in a solid
    mask driven;  // whether any collider has done work on it, by moving or by pushing it out
} SIMD(Sweep);

// The surface at a contact, in world space.
typedef struct {
    Vec normal, last_normal;  // now, and at the end of the path
    Vec velocity, change;     // its velocity now, and how that changes by the end of the path
    lane depth;               // how far along `last_normal` the particle must go to be clear of it
    lane bounce, friction;    // the coefficients of restitution and of friction
    mask buried;              // whether the depth is more than rounding errors
    mask moves;               // whether it moves or deforms
    mask is_mesh;
} SIMD(Surface);

// A particle's `velocity` and `change`, relative to a surface.
typedef struct { Vec velocity, change; } SIMD(RelativeMotion);

INLINE Vec SIMD(mean_relative_velocity)(const SIMD(RelativeMotion) *relative) {
    return vec_mad(relative->velocity, relative->change, 0.5f);
}

INLINE Vec SIMD(tangential_part)(Vec v, Vec normal) { return vec_mad(v, normal, -vec_dot(v, normal)); }

// Moves the particle the fraction `when` of the way to `end`.
INLINE void SIMD(advance_to_contact)(SIMD(Sweep) *sweep, Vec end, lane when) {
    sweep->position = vec_mix(sweep->position, end, when);
    sweep->velocity = vec_mad(sweep->velocity, sweep->change, when);
    sweep->change = vec_scale(sweep->change, 1 - when);
    sweep->lift = vec_scale(sweep->lift, 1 - when);
    sweep->span *= 1 - when;
}

// Applies the impulse of an impact to a relative velocity. Friction may stop the sliding but never reverses it.
INLINE Vec SIMD(velocity_after_impact)(Vec velocity, Vec normal, lane bounce, lane friction) {
    lane approach = -vec_dot(velocity, normal);
    mask impacts = !(approach <= 0.0f);
    if (!ANY(impacts)) return velocity;
    Vec sliding = vec_mad(velocity, normal, approach);
    lane speed = vec_length(sliding), braking = friction * (1 + bounce) * approach;
    lane kept = speed > braking ? 1 - native_divide(braking, speed) : (lane)0.0f;
    return vec_choose(impacts, vec_add(vec_scale(sliding, kept), vec_scale(normal, bounce * approach)), velocity);
}

// Returns the particle's motion just after the impact.
INLINE SIMD(RelativeMotion) SIMD(rebound)(const SIMD(Sweep) *sweep, const SIMD(Surface) *surface) {
    Vec arrival = vec_sub(sweep->velocity, surface->velocity);
    SIMD(RelativeMotion) relative = {
        SIMD(velocity_after_impact)(arrival, surface->normal, surface->bounce, surface->friction),
        vec_sub(sweep->change, surface->change),
    };
    return relative;
}

// Adds the surface's reaction, which changes the velocity by `load` along `normal`, and its friction. A particle that
// friction would stop within the span stops at once; otherwise it would creep over a surface that accelerates.
INLINE void SIMD(add_reaction)(SIMD(RelativeMotion) *relative, Vec normal, lane load, lane friction) {
    Vec change = vec_mad(relative->change, normal, load);
    Vec sliding = SIMD(tangential_part)(vec_add(relative->velocity, change), normal);
    lane speed = vec_length(sliding), braking = friction * load;
    mask sticks = speed < braking;
    relative->velocity = vec_choose(sticks, vec_zero(), relative->velocity);
    relative->change = vec_choose(sticks, vec_zero(),
        vec_choose(braking > 0.0f, vec_mad(change, sliding, -native_divide(braking, speed)), change));
}

// A particle that would land again within the span stays on the surface instead. Returns which do.
INLINE mask SIMD(rest_on_surface)(SIMD(RelativeMotion) *relative, const SIMD(Surface) *surface, mask airborne) {
    mask lands = airborne & (vec_dot(SIMD(mean_relative_velocity)(relative), surface->last_normal) < 0.0f);
    if (!ANY(lands)) return lands;
    SIMD(RelativeMotion) resting = {SIMD(tangential_part)(relative->velocity, surface->normal), relative->change};
    lane load = greater(-vec_dot(relative->change, surface->normal), 0.0f);
    SIMD(add_reaction)(&resting, surface->normal, load, surface->friction);
    relative->velocity = vec_choose(lands, resting.velocity, relative->velocity);
    relative->change = vec_choose(lands, resting.change, relative->change);
    return lands;
}

// A particle that rests on two surfaces can only run along their crease. If they close at the speed `closing`, it is
// also squeezed out from between them, though at no more than four times that speed.
INLINE void SIMD(follow_crease)(SIMD(RelativeMotion) *relative, mask rests, Vec normal, Vec support, lane closing) {
    mask wedged = rests & (vec_dot(SIMD(mean_relative_velocity)(relative), support) < closing);
    if (!ANY(wedged)) return;
    Vec crease = vec_cross(support, normal);
    lane sine = vec_length(crease);
    wedged &= sine > 0.01f;
    if (!ANY(wedged)) return;
    crease = vec_scale(crease, native_recip(sine));
    Vec velocity = vec_add(vec_scale(crease, vec_dot(relative->velocity, crease)),
                           vec_scale(vec_cross(normal, crease), native_divide(closing, greater(sine, 0.25f))));
    relative->velocity = vec_choose(wedged, velocity, relative->velocity);
    relative->change = vec_choose(wedged, vec_scale(crease, vec_dot(relative->change, crease)), relative->change);
}

// Returns how far the end of the path must be lifted off the surface.
INLINE lane SIMD(clearance)(const SIMD(RelativeMotion) *relative, const SIMD(Surface) *surface, mask rests, lane span,
                            int contacts) {
    lane depth = surface->depth;
    // In a finely meshed hollow a sliding particle would meet every facet, so it skims over them.
    mask skims = rests & surface->is_mesh;
    if (contacts >= 3 && contacts < FREE_CONTACTS && ANY(skims))
        depth = skims ? depth + 0.005f * contacts * span * vec_length(relative->velocity) : depth;
    // A surface that turns tilts into the path of a particle that slides along it.
    if (ANY(surface->moves)) {
        lane sinking = greater(-vec_dot(SIMD(mean_relative_velocity)(relative), surface->last_normal), 0.0f);
        depth = surface->moves ? depth + span * sinking : depth;
    }
    return depth;
}

// Sets the particle on its next path, given its motion after `rebound`. `rests` is set if the caller has already put
// it to rest on the surface, and `contacts` is the number of this contact in the step, from 1.
// Any correction of its position goes into `lift`, so that the move is tested against every collider.
INLINE void SIMD(leave_contact)(SIMD(Sweep) *sweep, const SIMD(Surface) *surface, SIMD(RelativeMotion) relative,
                                mask rests, int contacts) {
    Vec carried = vec_mad(surface->velocity, surface->change, 0.5f);
    if (ANY(!rests)) rests |= SIMD(rest_on_surface)(&relative, surface, !rests);
    rests |= surface->bounce == 0.0f;
    if (contacts > 1 && ANY(rests)) {  // there is no support before the first contact
        lane closing = vec_dot(vec_sub(sweep->carried, carried), sweep->support);
        SIMD(follow_crease)(&relative, rests, surface->normal, sweep->support, closing);
    }
    if (contacts > FREE_CONTACTS) relative.velocity = relative.change = vec_zero();  // trapped: moves with the surface

    lane depth = SIMD(clearance)(&relative, surface, rests, sweep->span, contacts);
    lane lacking = greater(depth - vec_dot(sweep->lift, surface->last_normal), 0.0f);
    sweep->lift = vec_mad(sweep->lift, surface->last_normal, lacking);
    sweep->support = vec_choose(rests, surface->normal, vec_zero());
    sweep->carried = carried;
    sweep->buried = surface->buried;
    sweep->driven |= surface->moves | surface->buried;
    sweep->velocity = vec_add(relative.velocity, surface->velocity);
    sweep->change = vec_add(relative.change, surface->change);
}

#undef SIMD

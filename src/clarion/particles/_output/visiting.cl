// Hands each live particle of a batch to the visitor, whose source comes between appearance.cl and this file.
// The names here end in an underscore, so that they hide none of the visitor's parameters.
//
// The engine's own visitors may define these:
//   VISITS_NOT_FINITE  it copes with numbers that are not finite, which spares the tests for them
//   VISITS_LANES       it has a `visit_lanes` that takes a full batch at once, or returns false
//   HAS_BACKLOG_       its `visit_lanes` may leave work in a `Backlog_`, for `finish_visits_` to do at a tile's end
//   VISITS_BY_SLOT     it has a `find_visited`, which says where each slot's particle is stored; not in a step
#pragma once

#ifndef HAS_BACKLOG_
typedef struct { uint length; } Backlog_;
INLINE void finish_visits_(Backlog_ *backlog_, VISIT_PARAMETERS) {}
#endif

INLINE void visit_batch(const System_ *system_, const Batch *batch_, Backlog_ *backlog_, VISIT_PARAMETERS) {
#ifdef VISITS_NOT_FINITE
    ShownBatch shown_ = show_batch(system_, *batch_, false);
#else
    ShownBatch shown_ = show_batch(system_, *batch_, true);
#endif
#ifdef VISITS_LANES
    if (!ANY(!shown_.batch.alive)
        && visit_lanes(shown_.batch.first, system_->shift, shown_.generation, shown_.batch.position,
                       shown_.batch.velocity, shown_.rgb, shown_.alpha, shown_.batch.age, shown_.size,
#ifdef HAS_BACKLOG_
                       backlog_,
#endif
                       VISIT_ARGUMENTS))
        return;
#endif
    ShownBatch indexed_ = shown_;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k_) {
        if (UINT_OF(indexed_.batch.alive, k_)) visit(particle_in_lane(system_, &indexed_, k_), VISIT_ARGUMENTS);
    }
}

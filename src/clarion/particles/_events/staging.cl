// Stages the events of a step by slot, with a bit that marks each. Nothing can overflow or race, so which events there
// are does not depend on timing. queue.cl then collects them in the order of their slots.
#pragma once
#include "../_rules/rules.cl"
#include "event.cl"

INLINE void copy_attributes_to_event(const RuleParticle *p, global uint *words);

INLINE void stage_event(const System *system, uint kinds, const RuleParticle *p, const Impact *at, int kind,
                        global uint *marks, global uint *staged) {
    if (!(kinds & kind)) return;
#ifdef HAS_POOL_DEATHS  // a pool's slot may hold two particles in one step
    uint place = 2 * p->slot + (p->id >> 32 & 1);
#else
    uint place = p->slot;
#endif
    global Event *event = (global Event *)(staged + (size_t)place * EVENT_WORDS);
    uint bit = 1u << place % 32;
    bool is_second = atomic_or(marks + place / 32, bit) & bit;
    if (kind == COLLISION_EVENT && is_second && event->speed >= at->speed) return;  // an earlier substep's was harder
    global float4 *rows = (global float4 *)event;
    rows[0] = (float4)(at->position, at->early);
    rows[1] = (float4)(at->velocity, at->speed);
    ((global uint4 *)rows)[2] = (uint4)(as_uint3(at->normal), at->collider);
    ((global uint4 *)rows)[3] = (uint4)(p->slot, p->id >> 32, as_uint(convert_uchar4_sat(p->color * 255 + 0.5f)), 0);
    copy_attributes_to_event(p, (global uint *)event);
}

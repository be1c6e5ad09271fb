/* The lifting steps of T.800 annex F on words (see pixel/convert.h), for every back end. */
#ifndef DWT_LIFTING_H
#define DWT_LIFTING_H

#include "pixel/convert.h"

typedef struct {
    bool is_float;   /* the 9/7, not the 5/3 */
    bool is_inverse; /* synthesis, not analysis */
} wavelet;

enum { MAX_LIFTING_STEPS = 4 };

/* Each step reaches one sample further, so this is also the filter's reach. */
SHARED_INLINE uint32_t lifting_steps(wavelet filter) { return filter.is_float ? 4 : 2; }

/* 1 if the step changes the samples at odd coordinates, which are the high-pass ones. */
SHARED_INLINE uint32_t step_parity(wavelet filter, uint32_t step) {
    return (step + !filter.is_inverse) % 2;
}

/* Alpha to delta of table F.4. Synthesis takes them away again, last first. */
SHARED_INLINE float step_weight(wavelet filter, uint32_t step) {
    const float weights[] = {-1.586134342059924F, -0.052980118572961F, 0.882911075530934F,
                             0.443506852043971F};
    return filter.is_inverse ? -weights[3 - step] : weights[step];
}

/* The 9/7's gain: applied after the steps of analysis, and before those of synthesis. */
SHARED_INLINE float band_gain(wavelet filter, uint32_t parity) {
    const float k = 1.230174104914001F, inverse_k = 0.812893066115961F;
    return (parity != 0) != filter.is_inverse ? k : inverse_k;
}

/* The result does not depend on which neighbour is which, so lifting a mirrored signal gives the
 * same bits as mirroring after each step. */
SHARED_INLINE uint32_t lift(wavelet filter, uint32_t step, uint32_t target, uint32_t before,
                            uint32_t after) {
    if (filter.is_float)
        return float_bits(float_from_bits(target) +
                          step_weight(filter, step) *
                              (float_from_bits(before) + float_from_bits(after)));
    const uint32_t change = step_parity(filter, step) ? 0 - shift_down(before + after, 1)
                                                      : shift_down(before + after + 2, 2);
    return filter.is_inverse ? target - change : target + change;
}

SHARED_INLINE uint32_t apply_gain(wavelet filter, uint32_t parity, uint32_t word) {
    return filter.is_float ? float_bits(float_from_bits(word) * band_gain(filter, parity)) : word;
}

/* Lifting as a stream. Takes the next two samples, the first of them the kind that step 0 changes,
 * and gives back an earlier low-pass or even one and the one after it. `history` holds the latest
 * neighbour of each step; what it starts with affects only the first lifting_steps results.
 * If a signal ends in an odd sample, `last_step` may name the step that changes that sample now. It
 * then mirrors the missing neighbour itself. */
SHARED_INLINE void lift_pair_near_end(wavelet filter, uint32_t history[MAX_LIFTING_STEPS],
                                      uint32_t *first, uint32_t *second, int32_t last_step) {
    uint32_t target = filter.is_inverse ? apply_gain(filter, 0, *first) : *first;
    uint32_t after = filter.is_inverse ? apply_gain(filter, 1, *second) : *second;
    UNROLL
    for (uint32_t step = 0; step < lifting_steps(filter); step++) {
        const uint32_t before = history[step];
        history[step] = after;
        const bool is_last = step_parity(filter, step) && (int32_t)step == last_step;
        after = lift(filter, step, target, before, is_last ? before : after);
        target = before;
    }
    *first = filter.is_inverse ? target : apply_gain(filter, 0, after);
    *second = filter.is_inverse ? after : apply_gain(filter, 1, history[lifting_steps(filter) - 1]);
}

SHARED_INLINE void lift_next_pair(wavelet filter, uint32_t history[MAX_LIFTING_STEPS],
                                  uint32_t *first, uint32_t *second) {
    lift_pair_near_end(filter, history, first, second, -1);
}

/* How far the pair that lift_next_pair takes is ahead of the pair that it gives. */
SHARED_INLINE uint32_t pair_lead(wavelet filter) {
    return lifting_steps(filter) - !filter.is_inverse;
}

SHARED_INLINE uint32_t element_of_band(const level_job *job, uint32_t band) {
    return job->has_narrow_details && band != BAND_LL ? (uint32_t)ELEMENT_INT16 : job->element;
}

SHARED_INLINE float unit_of_band(const level_job *job, uint32_t component, uint32_t band) {
    return band == BAND_LL ? 1 : job->component[component].unit[band - BAND_HL];
}

/* The word of a detail that is kept as an int16: see level_job. */
SHARED_INLINE uint32_t widen_detail(uint32_t detail, float unit) {
    return float_bits((float)(int32_t)detail * unit);
}

/* The whole transform of a signal that is one sample long (F.3.6, F.4.6). */
SHARED_INLINE uint32_t transform_single(wavelet filter, uint32_t parity, uint32_t word) {
    if (!parity)
        return word;
    if (filter.is_float)
        return float_bits(float_from_bits(word) * (filter.is_inverse ? 0.5F : 2.0F));
    return filter.is_inverse ? (uint32_t)((int32_t)word / 2) : word * 2;
}

/* Periodic symmetric extension (F.3.7), for an index that is at most a few samples outside. */
SHARED_INLINE uint32_t mirror_index(int64_t index, uint32_t length) {
    const int64_t last = (int64_t)length - 1;
    if (!last)
        return 0;
    while (index < 0 || index > last)
        index = index < 0 ? -index : 2 * last - index;
    return (uint32_t)index;
}

/* A job may run once those of all earlier turns, from 0 to MAX_LEVELS, are done. */
SHARED_INLINE uint32_t level_turn(const level_job *job, bool is_inverse) {
    return is_inverse ? (uint32_t)MAX_LEVELS - job->level : job->level;
}

SHARED_INLINE rect rect_read(const level_job *job, bool is_inverse) {
    return is_inverse ? job->bands : job->samples;
}

SHARED_INLINE rect rect_written(const level_job *job, bool is_inverse) {
    return is_inverse ? job->samples : job->bands;
}

#endif

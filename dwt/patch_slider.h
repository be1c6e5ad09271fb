/* What analysis and synthesis on the CPU's vector units share.
 *
 * Both slide down a patch two rows at a time, so memory is read and written once and the rest stays
 * in cache. Rows are lifted as two halves, low-pass and high-pass, with mirrored samples beside
 * them. Loops over working rows run on to whole vectors; what they make of the slack is never used.
 */
#ifndef DWT_PATCH_SLIDER_H
#define DWT_PATCH_SLIDER_H

#include "dwt/patch.h"
#include "pixel/rows.h"
#include "pixel/vectors.h"

enum {
    ROW_WORDS = 2 * HALF_ROW_WORDS,
    /* Columns that are loaded on either side: the filter's reach, and what that may mirror. */
    HALO = 2 * MAX_LIFTING_STEPS
};

typedef struct { /* columns count from the patch's left edge */
    int32_t first, end;
} columns;

typedef struct {
    const patch *part;
    const level_job *job;
    int32_t pairs;
    columns read, written;
    struct { /* places in a split row. A patch may pass each edge by one column. */
        int32_t to, from;
    } mirrored[2 * (MAX_LIFTING_STEPS + 1)];
    uint32_t mirrored_count;
} slider;

/* ---- Working memory ---- */

SHARED_INLINE uint32_t *row_memory(const slider *at, uint32_t component, uint32_t index) {
    return at->part->words + (component * (4 + MAX_LIFTING_STEPS) + index) * ROW_WORDS;
}

/* Each of these points at column 0 of the upper or lower row in hand. */
SHARED_INLINE uint32_t *ordered_row(const slider *at, uint32_t component, uint32_t row) {
    return row_memory(at, component, row) + 2 * HALF_ROW_SLACK;
}

SHARED_INLINE uint32_t *split_row(const slider *at, uint32_t component, uint32_t row) {
    return row_memory(at, component, 2 + row) + HALF_ROW_SLACK;
}

SHARED_INLINE uint32_t *history_of(const slider *at, uint32_t component) {
    return row_memory(at, component, 4);
}

SHARED_INLINE int32_t split_place(int32_t column) {
    return (column & 1) * HALF_ROW_WORDS + (column >> 1);
}

/* ---- Prefetching ---- */

/* Band rows are too short and too many for the processor's own prefetcher. So while one pair of
 * rows is lifted, the next rows of the bands are fetched. They may lie outside, which is harmless.
 */
typedef struct {
    uintptr_t band[4];
    int32_t element_size[2]; /* of LL, and of the others */
} next_rows;

SHARED_INLINE next_rows find_next_rows(const slider *at, wavelet filter, uint32_t component,
                                       int64_t y) {
    const patch *part = at->part;
    const int64_t top = filter.is_inverse ? y + pair_lead(filter) + 2 + part->y.margin : y;
    const int64_t left = part->left + (filter.is_inverse ? part->x.margin : 0);
    next_rows next = {.element_size = {(int32_t)element_size(at->job->element),
                                       (int32_t)element_size(element_of_band(at->job, BAND_HL))}};
    UNROLL
    for (uint32_t band = BAND_LL; band <= BAND_HH; band++) {
        const uint64_t row = (uint64_t)((top + band / 2) / 2);
        const uint64_t index = row * part->x.band_length[band % 2] + (uint64_t)(left / 2);
        next.band[band] = (uintptr_t)at->job->component[component].band[band] +
                          index * (uint64_t)next.element_size[band != BAND_LL];
    }
    return next;
}

SHARED_INLINE void prefetch_pair(const next_rows *next, ptrdiff_t pair) {
    UNROLL
    for (uint32_t band = BAND_LL; band <= BAND_HH; band++)
        __builtin_prefetch((const void *)(next->band[band] +
                                          (uintptr_t)(pair * next->element_size[band != BAND_LL])));
}

/* ---- Lifting: dwt/lifting.h on vectors ---- */

SHARED_INLINE word_vector lift_vector(wavelet filter, uint32_t step, word_vector target,
                                      word_vector before, word_vector after) {
    if (filter.is_float)
        return (word_vector)((float_vector)target +
                             step_weight(filter, step) *
                                 ((float_vector)before + (float_vector)after));
    const word_vector change = step_parity(filter, step) ? -shift_vector_down(before + after, 1)
                                                         : shift_vector_down(before + after + 2, 2);
    return filter.is_inverse ? target - change : target + change;
}

SHARED_INLINE word_vector gain_vector(wavelet filter, uint32_t parity, word_vector words) {
    return filter.is_float ? (word_vector)((float_vector)words * band_gain(filter, parity)) : words;
}

/* As lift_next_pair. Returns where the history of the next vector starts. */
SHARED_INLINE uint32_t *lift_down(wavelet filter, uint32_t *history, word_vector *first,
                                  word_vector *second) {
    word_vector target = filter.is_inverse ? gain_vector(filter, 0, *first) : *first;
    word_vector after = filter.is_inverse ? gain_vector(filter, 1, *second) : *second;
    word_vector latest = after;
    UNROLL
    for (uint32_t step = 0; step < lifting_steps(filter); step++, history += VECTOR_SLOTS) {
        const word_vector before = load_words(history);
        store_words(history, latest = after);
        after = lift_vector(filter, step, target, before, after);
        target = before;
    }
    *first = filter.is_inverse ? target : gain_vector(filter, 0, after);
    *second = filter.is_inverse ? after : gain_vector(filter, 1, latest);
    return history;
}

SHARED_INLINE void mirror_ends(const slider *at, uint32_t *row) {
    for (uint32_t i = 0; i < at->mirrored_count; i++)
        row[at->mirrored[i].to] = row[at->mirrored[i].from];
}

#define ONE_EARLIER(n, slot) ((slot) + VECTOR_SLOTS - 1)

/* All steps along a row at once, as lift_down takes them: what that finds in the row before is here
 * in the slot before. So the results lag pair_lead columns behind what is given. */
SHARED_INLINE void lift_across(wavelet filter, word_vector history[MAX_LIFTING_STEPS],
                               word_vector halves[2]) {
    word_vector target = halves[0], after = halves[1], latest = after;
    UNROLL
    for (uint32_t step = 0; step < lifting_steps(filter); step++) {
        const word_vector before = SHUFFLE(history[step], after, ONE_EARLIER, 0);
        history[step] = latest = after;
        after = lift_vector(filter, step, target, before, after);
        target = before;
    }
    halves[0] = filter.is_inverse ? target : after;
    halves[1] = filter.is_inverse ? after : latest;
}

/* ---- Rows in memory ---- */

typedef struct {
    void *elements;
    uint32_t *words;
    uint32_t count;
    bool is_load;
    bool has_gain; /* of the band with this parity */
    uint32_t parity;
    uint32_t element;
    float unit; /* of int16 elements among floats */
} element_run;

SHARED_INLINE void move_element(const element_run *run, wavelet filter, uint32_t element,
                                bool widens, size_t i) {
    const uint32_t word = run->is_load ? read_element(run->elements, i, element) : run->words[i];
    const uint32_t scaled =
        apply_gain(filter, run->parity, widens ? widen_detail(word, run->unit) : word);
    if (run->is_load)
        run->words[i] = scaled;
    else
        write_element(run->elements, i, element, scaled);
}

SHARED_INLINE word_vector widen_details(word_vector details, float unit) {
    return (word_vector)(__builtin_convertvector((int_vector)details, float_vector) * unit);
}

SHARED_INLINE void move_vector(const element_run *run, wavelet filter, uint32_t element,
                               bool widens, size_t i) {
    word_vector words =
        run->is_load ? load_elements(run->elements, i, element) : load_words(run->words + i);
    if (widens)
        words = widen_details(words, run->unit);
    words = gain_vector(filter, run->parity, words);
    if (run->is_load)
        store_words(run->words + i, words);
    else
        store_elements(run->elements, i, element, words);
}

/* The last vector overlaps the one before it. */
SHARED_INLINE void move_elements_as(element_run run, wavelet filter, uint32_t element) {
    const bool widens = filter.is_float && element == ELEMENT_INT16;
    filter.is_float &= run.has_gain;
    if (run.count < VECTOR_SLOTS) {
        for (size_t i = 0; i < run.count; i++)
            move_element(&run, filter, element, widens, i);
        return;
    }
    const size_t last = run.count - VECTOR_SLOTS;
#pragma GCC unroll 4
    for (size_t i = 0; i < last; i += VECTOR_SLOTS)
        move_vector(&run, filter, element, widens, i);
    move_vector(&run, filter, element, widens, last);
}

/* The run starts at item `index` of its elements. */
SHARED_INLINE void move_elements(wavelet filter, element_run run, uint64_t index) {
    run.elements = (uint8_t *)run.elements + index * element_size(run.element);
    if (run.element == ELEMENT_INT16 && (!filter.is_float || (filter.is_inverse && run.is_load)))
        move_elements_as(run, filter, ELEMENT_INT16);
    else
        move_elements_as(run, filter, filter.is_float ? ELEMENT_FLOAT : ELEMENT_INT32);
}

/* A column's index in the rectangle that is read, or else in the one that is written. */
SHARED_INLINE uint32_t index_of(const slider *at, int32_t column, bool is_load) {
    return (uint32_t)(at->part->left + column + (is_load ? at->part->x.margin : 0));
}

/* Between the bands and a split row. `y` is an index in their rectangle. */
SHARED_INLINE void move_bands(const slider *at, wavelet filter, uint32_t component, uint32_t row,
                              uint32_t y, columns range) {
    const bool is_load = filter.is_inverse;
    UNROLL
    for (uint32_t parity = 0; parity < 2; parity++) {
        const int32_t first = range.first + ((range.first ^ (int32_t)parity) & 1);
        const uint32_t band = 2 * row + parity;
        const element_run run = {at->job->component[component].band[band],
                                 split_row(at, component, row) + split_place(first),
                                 (uint32_t)(range.end - first + 1) / 2,
                                 is_load,
                                 true,
                                 parity,
                                 element_of_band(at->job, band),
                                 unit_of_band(at->job, component, band)};
        const uint64_t row_start = (uint64_t)(y / 2) * at->part->x.band_length[parity];
        if (run.count)
            move_elements(filter, run, row_start + index_of(at, first, is_load) / 2);
    }
}

/* Between the plane or the port and the ordered rows. `y` is an index in their rectangle. */
SHARED_INLINE void move_samples(const slider *at, wavelet filter, uint32_t row, uint32_t y) {
    const level_job *job = at->job;
    const bool is_load = !filter.is_inverse;
    const columns range = is_load ? at->read : at->written;
    pixel_run run = {&job->port,
                     job->components,
                     job->element,
                     index_of(at, range.first, is_load),
                     y,
                     (uint32_t)(range.end - range.first),
                     .row_element = ELEMENT_INT32};
    for (uint32_t c = 0; c < job->components; c++)
        run.rows[c] = ordered_row(at, c, row) + range.first;
    if (job->has_port)
        (is_load ? VECTOR_NAME(load_run) : VECTOR_NAME(store_run))(&run);
    else
        move_elements(filter,
                      (element_run){job->component->plane, run.rows[0], run.count,
                                    .is_load = is_load, .element = job->element},
                      (uint64_t)y * rect_width(job->samples) + run.x);
}

/* ---- Sliding ---- */

SHARED_INLINE columns columns_within(const patch *part, int64_t first, uint32_t length,
                                     int32_t halo) {
    const int64_t start = first - part->left, end = start + length;
    const int64_t limit = (int64_t)part->width + halo;
    return (columns){(int32_t)(start > -halo ? start : -halo),
                     (int32_t)(end < limit ? end : limit)};
}

SHARED_INLINE void add_mirrored(slider *at, columns outside) {
    const level_axis *axis = &at->part->x;
    const int64_t left = at->part->left;
    for (int32_t column = outside.first; column < outside.end; column++) {
        const int64_t source = (int64_t)read_index(axis, left + column) - axis->margin - left;
        at->mirrored[at->mirrored_count].to = split_place(column);
        at->mirrored[at->mirrored_count++].from = split_place((int32_t)source);
    }
}

SHARED_INLINE slider begin_patch(const patch *part, wavelet filter) {
    const int32_t reach = (int32_t)lifting_steps(filter);
    slider at = {part, part->job, (int32_t)part->width / 2,
                 .read = columns_within(part, -(int64_t)part->x.margin, part->x.read_length, HALO),
                 .written = columns_within(part, 0, part->x.written_length, 0)};
    add_mirrored(&at, (columns){-reach, at.read.first});
    add_mirrored(&at, (columns){at.read.end, 2 * at.pairs + reach});
    return at;
}

SHARED_INLINE bool is_wanted(const patch *part, int64_t y) {
    return y >= part->top && is_written(&part->y, y);
}

/* The rows above the patch only fill the history. */
SHARED_INLINE int64_t first_row_of(const patch *part, wavelet filter) {
    return part->top - 2 * (int64_t)lifting_steps(filter);
}

#endif

/* One level of analysis on the CPU's vector units: the columns are lifted, and then the rows. */
#include "dwt/patch_slider.h"

/* From two ordered rows to two split ones. */
SHARED_INLINE void lift_columns(const slider *at, wavelet filter, uint32_t component, int64_t y) {
    const next_rows next = find_next_rows(at, filter, component, y);
    uint32_t *history = history_of(at, component), *split = split_row(at, component, 0);
    const uint32_t *ordered = ordered_row(at, component, 0);
    for (ptrdiff_t pair = -VECTOR_SLOTS, end = at->pairs + HALO / 2; pair < end;
         pair += VECTOR_SLOTS) {
        prefetch_pair(&next, pair);
        word_vector upper[2], lower[2];
        UNROLL
        for (ptrdiff_t i = 0; i < 2; i++) {
            upper[i] = load_words(ordered + 2 * pair + i * VECTOR_SLOTS);
            lower[i] = load_words(ordered + 2 * pair + i * VECTOR_SLOTS + ROW_WORDS);
            history = lift_down(filter, history, &upper[i], &lower[i]);
        }
        split_pairs(upper);
        split_pairs(lower);
        UNROLL
        for (ptrdiff_t i = 0; i < 2; i++) {
            store_words(split + pair + i * HALF_ROW_WORDS, upper[i]);
            store_words(split + pair + i * HALF_ROW_WORDS + ROW_WORDS, lower[i]);
        }
    }
}

SHARED_INLINE void lift_row(const slider *at, wavelet filter, uint32_t *row) {
    const int32_t lead = (int32_t)pair_lead(filter);
    const uint32_t *first = row + split_place(lead), *second = row + split_place(lead + 1);
    word_vector history[MAX_LIFTING_STEPS] = {{0}};
    mirror_ends(at, row);
    for (ptrdiff_t pair = -VECTOR_SLOTS, end = at->pairs; pair < end; pair += VECTOR_SLOTS) {
        word_vector halves[2] = {load_words(first + pair), load_words(second + pair)};
        lift_across(filter, history, halves);
        store_words(row + pair, halves[0]);
        store_words(row + HALF_ROW_WORDS + pair, halves[1]);
    }
}

SHARED_INLINE void analyse_pair(const slider *at, wavelet filter, int64_t y) {
    for (uint32_t row = 0; row < 2; row++)
        move_samples(at, filter, row, read_index(&at->part->y, y + pair_lead(filter) + row));
    for (uint32_t c = 0; c < at->job->components; c++) {
        lift_columns(at, filter, c, y);
        for (uint32_t row = 0; row < 2; row++)
            if (is_wanted(at->part, y + row)) {
                lift_row(at, filter, split_row(at, c, row));
                move_bands(at, filter, c, row, (uint32_t)(y + row), at->written);
            }
    }
}

SHARED_INLINE void slide_down(const patch *part, wavelet filter) {
    const slider at = begin_patch(part, filter);
    for (int64_t y = first_row_of(part, filter); y < part->top + part->height; y += 2)
        analyse_pair(&at, filter, y);
}

void VECTOR_NAME(analyse_patch)(const patch *part) {
    if (part->job->element == ELEMENT_FLOAT)
        slide_down(part, (wavelet){.is_float = true});
    else
        slide_down(part, (wavelet){.is_float = false});
}

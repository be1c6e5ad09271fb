/* One level of synthesis on the CPU's vector units.
 *
 * One sweep along a pair of rows takes a vector from each of the four bands, lifts across and then
 * down, and leaves the samples in their order. Only the ends of the rows, where samples are
 * mirrored or a vector would pass the band's edge, are first copied to the split rows. */
#include "dwt/patch_slider.h"

/* For narrower rows, copying all of them costs no more than copying both ends. */
enum { FEWEST_DIRECT_PAIRS = 3 * VECTOR_SLOTS };

typedef struct { /* constants in each copy of the loop */
    wavelet filter;
    uint32_t elements[2]; /* of LL, and of the other bands */
} sweep_shape;

typedef struct {
    const uint32_t *split;
    const uint8_t *bands[4]; /* at what the sweep takes for pair 0 */
    float units[4];
    next_rows next;
    word_vector across[2][MAX_LIFTING_STEPS];
    word_vector rows[2][2]; /* the halves of the upper and the lower, lifted across */
    uint32_t *down, *ordered;
} sweep;

SHARED_INLINE word_vector load_band(const sweep *along, sweep_shape shape, bool is_direct,
                                    uint32_t band, ptrdiff_t pair) {
    const uint32_t element = shape.elements[band != BAND_LL];
    if (!is_direct)
        return load_words(along->split + pair + (size_t)band * HALF_ROW_WORDS);
    word_vector words = load_elements(along->bands[band], (uint64_t)pair, element);
    if (shape.filter.is_float && element == ELEMENT_INT16)
        words = widen_details(words, along->units[band]);
    return gain_vector(shape.filter, band % 2, words);
}

/* Takes the rows in hand, which begin at this pair, to the ordered rows. */
SHARED_INLINE void lift_columns(sweep *along, wavelet filter, ptrdiff_t pair) {
    UNROLL
    for (uint32_t parity = 0; parity < 2; parity++)
        along->down =
            lift_down(filter, along->down, &along->rows[0][parity], &along->rows[1][parity]);
    UNROLL
    for (size_t row = 0; row < 2; row++) {
        uint32_t *to = along->ordered + row * ROW_WORDS + 2 * pair;
        merge_pairs(along->rows[row]);
        store_words(to, along->rows[row][0]);
        store_words(to + VECTOR_SLOTS, along->rows[row][1]);
    }
}

/* The columns keep a vector behind the rows, so that the processor has two chains of steps to work
 * on. The vector before the first only fills the rows' history. */
SHARED_INLINE void sweep_pairs(sweep *along, sweep_shape shape, bool is_direct, ptrdiff_t first,
                               ptrdiff_t end) {
    for (ptrdiff_t pair = first; pair < end; pair += VECTOR_SLOTS) {
        word_vector rows[2][2];
        prefetch_pair(&along->next, pair);
        UNROLL
        for (uint32_t row = 0; row < 2; row++) {
            rows[row][0] = load_band(along, shape, is_direct, 2 * row, pair);
            rows[row][1] = load_band(along, shape, is_direct, 2 * row + 1, pair);
            lift_across(shape.filter, along->across[row], rows[row]);
        }
        if (pair > 0)
            lift_columns(along, shape.filter, pair - VECTOR_SLOTS);
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            along->rows[i / 2][i % 2] = rows[i / 2][i % 2];
    }
}

/* The pairs, in whole vectors from the first, that can be taken straight from the bands. */
SHARED_INLINE int32_t direct_pairs(const slider *at, wavelet filter) {
    const int32_t inside = (at->read.end - (int32_t)pair_lead(filter)) / 2;
    const int32_t pairs = (inside < at->pairs ? inside : at->pairs) / VECTOR_SLOTS * VECTOR_SLOTS;
    return pairs < FEWEST_DIRECT_PAIRS ? 0 : pairs;
}

/* Each end is at least a vector of each band, and holds the samples that it mirrors. */
SHARED_INLINE void copy_ends(const slider *at, wavelet filter, uint32_t component, uint32_t row,
                             uint32_t y, int32_t direct) {
    const int32_t head = at->read.first + 2 * VECTOR_SLOTS, tail = at->read.end - 2 * VECTOR_SLOTS;
    const int32_t rest = 2 * direct + (int32_t)pair_lead(filter);
    const columns ends[2] = {{at->read.first, !direct       ? at->read.end
                                              : head > HALO ? head
                                                            : HALO},
                             {tail < rest ? tail : rest, at->read.end}};
    for (uint32_t i = 0; i < (direct ? 2 : 1); i++)
        move_bands(at, filter, component, row, y, ends[i]);
    mirror_ends(at, split_row(at, component, row));
}

SHARED_INLINE void synthesise_rows(const slider *at, sweep_shape shape, uint32_t component,
                                   int64_t y) {
    const int32_t lead = (int32_t)pair_lead(shape.filter), direct = direct_pairs(at, shape.filter);
    sweep along = {.split = split_row(at, component, 0) + split_place(lead),
                   .next = find_next_rows(at, shape.filter, component, y),
                   .down = history_of(at, component),
                   .ordered = ordered_row(at, component, 0)};
    uint32_t read_rows[2];
    for (uint32_t row = 0; row < 2; row++) {
        read_rows[row] = read_index(&at->part->y, y + lead + row);
        copy_ends(at, shape.filter, component, row, read_rows[row], direct);
    }
    UNROLL
    for (uint32_t band = BAND_LL; band <= BAND_HH; band++) {
        const uint64_t index =
            (uint64_t)(read_rows[band / 2] / 2) * at->part->x.band_length[band % 2] +
            index_of(at, lead + (int32_t)(band % 2), true) / 2;
        along.bands[band] = (const uint8_t *)at->job->component[component].band[band] +
                            (direct ? index : 0) * element_size(shape.elements[band != BAND_LL]);
        along.units[band] = unit_of_band(at->job, component, band);
    }
    sweep_pairs(&along, shape, false, -VECTOR_SLOTS, 0);
    sweep_pairs(&along, shape, true, 0, direct);
    sweep_pairs(&along, shape, false, direct, at->pairs);
    lift_columns(&along, shape.filter, (ptrdiff_t)(at->pairs - 1) / VECTOR_SLOTS * VECTOR_SLOTS);
}

SHARED_INLINE void slide_down(const patch *part, uint32_t element, uint32_t detail_element) {
    const sweep_shape shape = {{element == ELEMENT_FLOAT, true}, {element, detail_element}};
    const slider at = begin_patch(part, shape.filter);
    for (int64_t y = first_row_of(part, shape.filter); y < part->top + part->height; y += 2) {
        for (uint32_t c = 0; c < at.job->components; c++)
            synthesise_rows(&at, shape, c, y);
        for (uint32_t row = 0; row < 2; row++)
            if (is_wanted(part, y + row))
                move_samples(&at, shape.filter, row, (uint32_t)(y + row));
    }
}

void VECTOR_NAME(synthesise_patch)(const patch *part) {
    if (part->job->has_narrow_details)
        slide_down(part, ELEMENT_FLOAT, ELEMENT_INT16);
    else if (part->job->element == ELEMENT_FLOAT)
        slide_down(part, ELEMENT_FLOAT, ELEMENT_FLOAT);
    else if (part->job->element == ELEMENT_INT32)
        slide_down(part, ELEMENT_INT32, ELEMENT_INT32);
    else
        slide_down(part, ELEMENT_INT16, ELEMENT_INT16);
}

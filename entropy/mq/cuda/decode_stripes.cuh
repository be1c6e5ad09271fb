/* How a pass reads the words of a stripe from the block's store, and writes back what it found. */
#ifndef ENTROPY_MQ_CUDA_DECODE_STRIPES_CUH
#define ENTROPY_MQ_CUDA_DECODE_STRIPES_CUH

#include "device/simt.cuh"
#include "entropy/mq/cuda/schedule.h"
#include "entropy/mq/segments.h"

struct stripe_walk {
    word_store store;
    uint32_t plane_layer;        /* of the plane being decoded */
    uint32_t first;              /* the place of the stripe's first word */
    uint32_t pitch;              /* from there to the next stripe's */
    uint32_t across;             /* words */
    uint32_t rows, last_columns; /* masks: of the stripe's samples, and of those in its last word */
    bool sees_above, sees_below;
};

struct alignas(16) word_masks {
    uint32_t visited, refined, bits;
};

DEVICE_INLINE uint32_t place_of_column(const stripe_walk &walk, uint32_t column) {
    return walk.first + column * walk.store.word_stride;
}

DEVICE_INLINE uint32_t samples_inside(const stripe_walk &walk, uint32_t column) {
    return column + 1 == walk.across ? walk.rows & walk.last_columns : walk.rows;
}

struct stacked_maps {
    const word_maps *above, *own, *below;
};

/* A column outside the block is empty. */
DEVICE_INLINE stacked_maps find_maps(const stripe_walk &walk, uint32_t column) {
    const uint32_t at = place_of_column(walk, column), empty = empty_place(&walk.store);
    const bool exists = column < walk.across;
    return {&walk.store.maps[exists && walk.sees_above ? at - walk.pitch : empty],
            &walk.store.maps[exists ? at : empty],
            &walk.store.maps[exists && walk.sees_below ? at + walk.pitch : empty]};
}

/* `copy` brings each mask that the pass needs. The last word stands in for any beyond it. */
template <pass_kind Kind, typename Copy>
DEVICE_INLINE void fetch_masks(const stripe_walk &walk, uint32_t column, word_masks *to,
                               const Copy &copy) {
    const uint32_t at = place_of_column(walk, min_u32(column, walk.across - 1));
    if (Kind == PASS_SIGNIFICANCE)
        return;
    copy(&to->visited, mask_at(&walk.store, LAYER_VISITED, at));
    copy(&to->bits, mask_at(&walk.store, walk.plane_layer, at));
    if (Kind == PASS_REFINEMENT)
        copy(&to->refined, mask_at(&walk.store, LAYER_REFINED, at));
}

DEVICE_INLINE uint64_t with_rows_around(uint64_t above, uint64_t own, uint64_t below) {
    return own | (above >> STRIPE_ROWS & MAP_TOP_ROW >> 1) | (below & MAP_TOP_ROW) << STRIPE_ROWS;
}

DEVICE_INLINE word_maps join_rows(const stacked_maps &maps) {
    const word_maps above = *maps.above, own = *maps.own, below = *maps.below;
    return {with_rows_around(above.significant, own.significant, below.significant),
            with_rows_around(above.negative, own.negative, below.negative)};
}

DEVICE_INLINE word_maps join_columns(const word_maps &left, const word_maps &own,
                                     const word_maps &right) {
    return {with_columns_around(left.significant, own.significant, right.significant),
            with_columns_around(left.negative, own.negative, right.negative)};
}

/* The samples of a word that a pass may code. The significance pass takes only some of them. */
template <pass_kind Kind>
DEVICE_INLINE uint32_t open_samples(const word_maps &maps, const word_masks &masks,
                                    uint32_t inside) {
    const uint32_t significant = mask_of_map(maps.significant);
    return (Kind == PASS_REFINEMENT ? significant : inside & ~significant) & ~masks.visited;
}

DEVICE_INLINE uint32_t samples_beside(const word_maps &maps) {
    return mask_of_map(map_beside(maps.significant));
}

struct decoded_word {
    uint32_t coded; /* the samples that the pass took; of no use after a cleanup pass */
    uint32_t ones;  /* those of them that have a one in the plane */
};

template <pass_kind Kind>
DEVICE_INLINE void store_word(const stripe_walk &walk, uint32_t column, const word_maps &maps,
                              const word_masks &masks, const decoded_word &word) {
    const uint32_t at = place_of_column(walk, column);
    if (Kind != PASS_CLEANUP)
        *mask_at(&walk.store, Kind == PASS_REFINEMENT ? LAYER_REFINED : LAYER_VISITED, at) =
            word.coded;
    if (Kind != PASS_REFINEMENT && word.ones)
        walk.store.maps[at] = {maps.significant & MAP_INSIDE, maps.negative & MAP_INSIDE};
    *mask_at(&walk.store, walk.plane_layer, at) = masks.bits | word.ones;
}

/* Clears every `step`th word from `first` on, with its masks of the first planes. */
DEVICE_INLINE void clear_words(const word_store &store, const block_shape &shape, uint32_t planes,
                               uint32_t first, uint32_t step) {
    if (first == 0)
        store.maps[empty_place(&store)] = {};
#pragma unroll 1
    for (uint32_t word = first; word < words_of(&shape); word += step) {
        store.maps[place_of_word(&store, word)] = {};
        for (uint32_t layer = 0; layer < LAYER_FIRST_PLANE + planes; layer++)
            *mask_at(&store, layer, place_of_word(&store, word)) = 0;
    }
}

#endif

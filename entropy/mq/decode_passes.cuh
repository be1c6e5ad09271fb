/* A lane's way through its block: pass by pass, stripe by stripe and word by word. A warp's lanes
 * come together again after each word, so their loads and stores coalesce. */
#ifndef ENTROPY_MQ_DECODE_PASSES_CUH
#define ENTROPY_MQ_DECODE_PASSES_CUH

#include "entropy/mq/decode_words.cuh"
#include "entropy/mq/schedule.h"
#include "entropy/mq/segments.h"

struct stripe_walk {
    word_store store;
    uint32_t plane_layer; /* of the plane being decoded */
    uint32_t first;       /* the place of the stripe's first word */
    uint32_t pitch;       /* from there to the next stripe's */
    uint32_t across;      /* words */
    bool sees_above, sees_below;
};

/* Loads are made a word ahead, so that its decisions hide their latency. */
struct fetched_maps {
    word_maps above, own, below;
};

struct fetched_masks {
    uint32_t visited, refined, bits;
};

DEVICE_INLINE fetched_maps fetch_maps(const stripe_walk &walk, uint32_t column) {
    const uint32_t at = walk.first + column * walk.store.word_stride,
                   empty = empty_place(&walk.store);
    const bool exists = column < walk.across;
    return {walk.store.maps[exists && walk.sees_above ? at - walk.pitch : empty],
            walk.store.maps[exists ? at : empty],
            walk.store.maps[exists && walk.sees_below ? at + walk.pitch : empty]};
}

template <pass_kind Kind>
DEVICE_INLINE fetched_masks fetch_masks(const stripe_walk &walk, uint32_t column) {
    const uint32_t at = walk.first + min_u32(column, walk.across - 1) * walk.store.word_stride;
    if (Kind == PASS_SIGNIFICANCE)
        return {};
    return {*mask_at(&walk.store, LAYER_VISITED, at),
            Kind == PASS_REFINEMENT ? *mask_at(&walk.store, LAYER_REFINED, at) : 0,
            *mask_at(&walk.store, walk.plane_layer, at)};
}

DEVICE_INLINE uint64_t with_rows_around(uint64_t above, uint64_t own, uint64_t below) {
    return own | (above >> STRIPE_ROWS & MAP_TOP_ROW >> 1) | (below & MAP_TOP_ROW) << STRIPE_ROWS;
}

DEVICE_INLINE word_maps join_rows(const fetched_maps &maps) {
    return {with_rows_around(maps.above.significant, maps.own.significant, maps.below.significant),
            with_rows_around(maps.above.negative, maps.own.negative, maps.below.negative)};
}

template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE void decode_word(lane_decoder &decoder, const stripe_walk &walk, uint32_t at,
                               word_maps &maps, const fetched_masks &masks, uint32_t inside) {
    const uint32_t significant = mask_of_map(maps.significant);
    uint32_t ones = 0;
    if (Kind == PASS_SIGNIFICANCE) {
        uint32_t visited = 0;
        ones = propagate_word(decoder, maps, inside & ~significant, IsRaw, visited);
        *mask_at(&walk.store, LAYER_VISITED, at) = visited;
    } else if (Kind == PASS_REFINEMENT) {
        *mask_at(&walk.store, LAYER_REFINED, at) = significant & ~masks.visited;
        ones = refine_word(decoder, maps, significant & ~masks.visited, masks.refined, IsRaw);
    } else {
        ones = clean_word(decoder, maps, inside & ~significant & ~masks.visited);
    }
    if (Kind != PASS_REFINEMENT && ones)
        walk.store.maps[at] = {maps.significant & MAP_INSIDE, maps.negative & MAP_INSIDE};
    *mask_at(&walk.store, walk.plane_layer, at) = masks.bits | ones;
}

template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE void decode_stripe(lane_decoder &decoder, const stripe_walk &walk, uint32_t width,
                                 uint32_t rows) {
    fetched_masks masks_ahead = fetch_masks<Kind>(walk, 0);
    word_maps maps = {}, right = join_rows(fetch_maps(walk, 0));
    fetched_maps maps_ahead = fetch_maps(walk, 1);
    for (uint32_t column = 0; column < walk.across; column++) {
        const word_maps own = right;
        const fetched_masks masks = masks_ahead;
        right = join_rows(maps_ahead);
        maps = {with_columns_around(maps.significant, own.significant, right.significant),
                with_columns_around(maps.negative, own.negative, right.negative)};
        maps_ahead = fetch_maps(walk, column + 2);
        masks_ahead = fetch_masks<Kind>(walk, column + 1);
        decode_word<Kind, IsRaw>(decoder, walk, walk.first + column * walk.store.word_stride, maps,
                                 masks, mask_inside(width - column * WORD_COLUMNS, rows));
    }
}

template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE void decode_stripes(lane_decoder &decoder, const word_store &store,
                                  const block_shape &shape, uint32_t pass) {
    const uint32_t across = words_across(&shape), height = shape.height;
    stripe_walk walk = {store,
                        LAYER_FIRST_PLANE + planes_below_first(pass),
                        store.first_place,
                        across * store.word_stride,
                        across,
                        false,
                        false};
    for (uint32_t top = 0; top < height; top += STRIPE_ROWS, walk.first += walk.pitch) {
        walk.sees_above = top > 0;
        walk.sees_below = top + STRIPE_ROWS < height && !(shape.style & GPUJ2K_CAUSAL);
        decode_stripe<Kind, IsRaw>(decoder, walk, shape.width, height - top);
    }
}

/* False if the pass ends in a wrong segmentation symbol. */
DEVICE_INLINE bool decode_pass(lane_decoder &decoder, const word_store &store,
                               const block_shape &shape, uint32_t pass) {
    const uint32_t kind = kind_of_pass(pass);
    const bool is_raw = pass_is_raw(shape.style, pass);
    if (pass == 0 || (shape.style & GPUJ2K_RESET))
        reset_contexts(decoder.contexts);
    if (kind == PASS_CLEANUP)
        decode_stripes<PASS_CLEANUP, false>(decoder, store, shape, pass);
    else if (kind == PASS_SIGNIFICANCE && is_raw)
        decode_stripes<PASS_SIGNIFICANCE, true>(decoder, store, shape, pass);
    else if (kind == PASS_SIGNIFICANCE)
        decode_stripes<PASS_SIGNIFICANCE, false>(decoder, store, shape, pass);
    else if (is_raw)
        decode_stripes<PASS_REFINEMENT, true>(decoder, store, shape, pass);
    else
        decode_stripes<PASS_REFINEMENT, false>(decoder, store, shape, pass);
    if (!pass_has_symbol(shape.style, pass))
        return true;
    const uint32_t symbol = decode_uniformly(decoder, SEGMENTATION_BITS);
    fill_code(decoder);
    return symbol == SEGMENTATION_SYMBOL;
}

DEVICE_INLINE void clear_words(const word_store &store, const block_shape &shape, uint32_t planes) {
    store.maps[empty_place(&store)] = {};
#pragma unroll 1
    for (uint32_t word = 0; word < words_of(&shape); word++) {
        store.maps[place_of_word(&store, word)] = {};
        for (uint32_t layer = 0; layer < LAYER_FIRST_PLANE + planes; layer++)
            *mask_at(&store, layer, place_of_word(&store, word)) = 0;
    }
}

/* Leaves the block's planes and signs in the store. `words` is room to unstuff the data in. */
DEVICE_INLINE void decode_passes(const lane_contexts &contexts, shared_address significance,
                                 const decode_block *block, const word_store &store,
                                 uint32_t *words) {
    const block_shape shape = block->shape;
    lane_decoder decoder = {};
    decoder.contexts = contexts;
    decoder.significance = significance;
    decoder.words = words;
    segment_cursor segment = {};
    clear_words(store, shape, 1);
    for (uint32_t pass = 0; pass < shape.passes; pass++) {
        if (pass_begins_segment(shape.style, pass))
            begin_segment(decoder, unstuff_next_segment(&segment, block,
                                                        pass_is_raw(shape.style, pass), words));
        if (!decode_pass(decoder, store, shape, pass) && symbol_must_hold(&shape, pass)) {
            raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
            clear_words(store, shape, coded_planes(&shape));
            return;
        }
    }
}

#endif

/* The fast coders' way through a block: pass by pass, stripe by stripe and word by word. It runs in
 * one thread, of the CPU or of a warp whose lanes keep in step from word to word. */
#ifndef ENTROPY_MQ_BLOCK_PASSES_H
#define ENTROPY_MQ_BLOCK_PASSES_H

#include "entropy/mq/distortion.h"
#include "entropy/mq/segments.h"
#include "entropy/mq/word_passes.h"
#include "quant/slopes.h"

typedef struct {
    word_store store;
    uint32_t kind;        /* pass_kind; a constant wherever this is inlined */
    bool is_raw;          /* likewise */
    bool wants_tally;     /* of an encoder */
    uint32_t plane_layer; /* of the plane being coded */
    pass_tally tally;
} pass_walk;

typedef struct {
    uint32_t first;  /* its first word's place in the store */
    uint32_t pitch;  /* from there to the next stripe's */
    uint32_t across; /* words */
    bool sees_above, sees_below;
} stripe_span;

/* Loads are kept apart from their use, so that a word's decisions hide their latency. */
typedef struct {
    word_maps above, own, below;
} fetched_maps;

typedef struct {
    uint32_t visited, refined, bits;
} fetched_masks;

SHARED_INLINE fetched_maps fetch_maps(const word_store *store, const stripe_span *stripe,
                                      uint32_t column) {
    const uint32_t at = stripe->first + column * store->word_stride;
    const uint32_t empty = empty_place(store);
    const bool exists = column < stripe->across;
    const fetched_maps maps = {
        store->maps[exists & stripe->sees_above ? at - stripe->pitch : empty],
        store->maps[exists ? at : empty],
        store->maps[exists & stripe->sees_below ? at + stripe->pitch : empty]};
    return maps;
}

SHARED_INLINE fetched_masks fetch_masks(const mq_coder *coder, const pass_walk *walk,
                                        const stripe_span *stripe, uint32_t column) {
    const uint32_t at =
        stripe->first + min_u32(column, stripe->across - 1) * walk->store.word_stride;
    fetched_masks masks = {0, 0, 0};
    if (walk->kind != PASS_SIGNIFICANCE)
        masks.visited = *mask_at(&walk->store, LAYER_VISITED, at);
    if (walk->kind == PASS_REFINEMENT)
        masks.refined = *mask_at(&walk->store, LAYER_REFINED, at);
    if (coder->encodes || walk->kind != PASS_SIGNIFICANCE)
        masks.bits = *mask_at(&walk->store, walk->plane_layer, at);
    return masks;
}

SHARED_INLINE uint64_t with_rows_around(uint64_t above, uint64_t own, uint64_t below) {
    return own | (above >> STRIPE_ROWS & MAP_TOP_ROW >> 1) | (below & MAP_TOP_ROW) << STRIPE_ROWS;
}

SHARED_INLINE word_maps join_rows(const fetched_maps *maps) {
    const word_maps joined = {
        with_rows_around(maps->above.significant, maps->own.significant, maps->below.significant),
        with_rows_around(maps->above.negative, maps->own.negative, maps->below.negative)};
    return joined;
}

SHARED_INLINE uint64_t with_columns_around(uint64_t left, uint64_t own, uint64_t right) {
    const uint32_t span = WORD_COLUMNS * MAP_COLUMN;
    const uint64_t column = (1U << MAP_COLUMN) - 1;
    return own | (left >> span & column) | (right & column << MAP_COLUMN) << span;
}

SHARED_INLINE void code_word(mq_coder *coder, pass_walk *walk, open_word *word,
                             const fetched_masks *masks, uint32_t at) {
    const word_store *store = &walk->store;
    uint32_t ones, counted;
    if (walk->kind == PASS_SIGNIFICANCE) {
        uint32_t visited;
        counted = ones = propagate_word(coder, word, walk->is_raw, &visited);
        *mask_at(store, LAYER_VISITED, at) = visited;
    } else if (walk->kind == PASS_REFINEMENT) {
        counted = mask_of_map(word->maps.significant) & ~masks->visited;
        *mask_at(store, LAYER_REFINED, at) = counted;
        ones = refine_word(coder, word, walk->is_raw, counted, masks->refined);
    } else {
        counted = ones = clean_word(coder, word, masks->visited);
    }
    if (walk->kind != PASS_REFINEMENT && ones) {
        const word_maps kept = {word->maps.significant & MAP_INSIDE,
                                word->maps.negative & MAP_INSIDE};
        store->maps[at] = kept;
    }
    if (!coder->encodes)
        *mask_at(store, walk->plane_layer, at) = masks->bits | ones;
    else if (walk->wants_tally && counted)
        tally_word(&walk->tally, counted, ones, mask_at(store, walk->plane_layer, at),
                   store->layer_stride);
}

SHARED_INLINE void code_stripe(mq_coder *coder, pass_walk *walk, const stripe_span *stripe,
                               uint32_t width, uint32_t rows) {
    fetched_maps maps_ahead = fetch_maps(&walk->store, stripe, 0);
    fetched_masks masks_ahead = fetch_masks(coder, walk, stripe, 0);
    word_maps right = join_rows(&maps_ahead);
    maps_ahead = fetch_maps(&walk->store, stripe, 1);
    open_word word = {{0, 0}, mask_inside(WORD_COLUMNS, rows), 0};
    for (uint32_t column = 0; column < stripe->across; column++) {
        const word_maps own = right;
        const fetched_masks masks = masks_ahead;
        right = join_rows(&maps_ahead);
        word.maps.significant =
            with_columns_around(word.maps.significant, own.significant, right.significant);
        word.maps.negative = with_columns_around(word.maps.negative, own.negative, right.negative);
        word.bits = masks.bits;
        if (column + 1 == stripe->across)
            word.inside = mask_inside(width - column * WORD_COLUMNS, rows);
        maps_ahead = fetch_maps(&walk->store, stripe, column + 2);
        masks_ahead = fetch_masks(coder, walk, stripe, column + 1);
        code_word(coder, walk, &word, &masks, stripe->first + column * walk->store.word_stride);
    }
}

SHARED_INLINE void code_stripes(mq_coder *coder, pass_walk *walk, const block_shape *shape,
                                uint32_t kind, bool is_raw) {
    const uint32_t across = words_across(shape), height = shape->height;
    stripe_span stripe = {walk->store.first_place, across * walk->store.word_stride, across, false,
                          false};
    walk->kind = kind;
    walk->is_raw = is_raw;
    for (uint32_t top = 0; top < height; top += STRIPE_ROWS, stripe.first += stripe.pitch) {
        stripe.sees_above = top > 0;
        stripe.sees_below = top + STRIPE_ROWS < height && !(shape->style & GPUJ2K_CAUSAL);
        code_stripe(coder, walk, &stripe, shape->width, height - top);
    }
}

/* False if the pass ends in a wrong segmentation symbol. */
SHARED_INLINE bool code_pass(mq_coder *coder, pass_walk *walk, const block_shape *shape,
                             uint32_t pass) {
    const uint32_t kind = kind_of_pass(pass);
    const bool is_raw = pass_is_raw(shape->style, pass);
    walk->plane_layer = LAYER_FIRST_PLANE + planes_below_first(pass);
    if (pass == 0)
        reset_contexts(coder);
    if (kind == PASS_CLEANUP)
        code_stripes(coder, walk, shape, PASS_CLEANUP, false);
    else if (kind == PASS_SIGNIFICANCE && is_raw)
        code_stripes(coder, walk, shape, PASS_SIGNIFICANCE, true);
    else if (kind == PASS_SIGNIFICANCE)
        code_stripes(coder, walk, shape, PASS_SIGNIFICANCE, false);
    else if (is_raw)
        code_stripes(coder, walk, shape, PASS_REFINEMENT, true);
    else
        code_stripes(coder, walk, shape, PASS_REFINEMENT, false);
    return code_pass_end(coder, shape->style, pass);
}

SHARED_INLINE void clear_layers(const word_store *store, const block_shape *shape,
                                uint32_t layers) {
    const word_maps empty = {0, 0};
    store->maps[empty_place(store)] = empty;
    for (uint32_t layer = 0; layer < layers; layer++)
        for (uint32_t word = 0, count = words_of(shape); word < count; word++)
            *mask_at(store, layer, place_of_word(store, word)) = 0;
}

SHARED_INLINE void clear_words(const word_store *store, const block_shape *shape, uint32_t planes) {
    const word_maps empty = {0, 0};
    for (uint32_t word = 0, count = words_of(shape); word < count; word++)
        store->maps[place_of_word(store, word)] = empty;
    clear_layers(store, shape, LAYER_FIRST_PLANE + planes);
}

/* Leaves the block's planes and signs in the store. `words` is room to unstuff the data in. */
SHARED_INLINE void decode_passes(mq_coder *coder, const decode_block *block,
                                 const word_store *store, uint32_t *words) {
    const block_shape shape = block->shape;
    pass_walk walk = {*store, 0, false, false, 0, {0, 0, 0}};
    segment_cursor segment = {0, 0};
    clear_words(store, &shape, 1);
    for (uint32_t pass = 0; pass < shape.passes; pass++) {
        if (pass_begins_segment(shape.style, pass))
            begin_reading(
                coder, words,
                unstuff_next_segment(&segment, block, pass_is_raw(shape.style, pass), words));
        if (!code_pass(coder, &walk, &shape, pass)) {
            raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
            clear_words(store, &shape, coded_planes(&shape));
            return;
        }
    }
}

/* The store starts with the block's signs and planes. `marks` and `saved` have an item a pass. */
SHARED_INLINE void encode_passes(mq_coder *coder, const encode_block *block,
                                 const word_store *store, bool magnitudes_fit, pass_mark *marks,
                                 double *saved) {
    const block_shape shape = block->shape;
    pass_walk walk = {*store, 0, false, block->weight != 0, 0, {0, 0, 0}};
    coder->writer = writer_for(block);
    clear_layers(store, &shape, LAYER_FIRST_PLANE);
    for (uint32_t pass = 0; pass < shape.passes; pass++) {
        const pass_tally none = {0, 0, 0};
        walk.tally = none;
        if (pass_begins_segment(shape.style, pass))
            coder->interval = FULL_INTERVAL;
        (void)code_pass(coder, &walk, &shape, pass);
        marks[pass] = end_pass(&coder->writer, coder->interval >> 16, &shape, pass);
        saved[pass] = (pass ? saved[pass - 1] : 0) + error_saved(&shape, pass, walk.tally);
    }
    if (stuff_block(block, &coder->writer, marks, magnitudes_fit) && walk.wants_tally)
        mark_convex_hull(block->points, saved, shape.passes, block->weight);
}

#endif

/* A decoder's way through its block, pass by pass and stripe by stripe. The decoder is a lane's or
 * a whole warp's. */
#ifndef ENTROPY_MQ_CUDA_DECODE_PASSES_CUH
#define ENTROPY_MQ_CUDA_DECODE_PASSES_CUH

#include "entropy/mq/cuda/decode_lane.cuh"
#include "entropy/mq/cuda/decode_warp.cuh"

template <pass_kind Kind, bool IsRaw, typename Decoder>
DEVICE_INLINE void decode_stripes(Decoder &decoder, const word_store &store,
                                  const block_shape &shape, uint32_t pass) {
    const uint32_t across = words_across(&shape), height = shape.height;
    stripe_walk walk = {};
    walk.store = store;
    walk.plane_layer = LAYER_FIRST_PLANE + planes_below_first(pass);
    walk.first = store.first_place;
    walk.pitch = across * store.word_stride;
    walk.across = across;
    walk.last_columns = mask_inside(shape.width - (across - 1) * WORD_COLUMNS, STRIPE_ROWS);
    for (uint32_t top = 0; top < height; top += STRIPE_ROWS, walk.first += walk.pitch) {
        walk.rows = mask_inside(WORD_COLUMNS, height - top);
        walk.sees_above = top > 0;
        walk.sees_below = top + STRIPE_ROWS < height && !(shape.style & GPUJ2K_CAUSAL);
        decode_stripe<Kind, IsRaw>(decoder, walk);
    }
}

/* Leaves the code nearly full. False if the pass ends in a wrong segmentation symbol. */
template <typename Decoder>
DEVICE_INLINE bool decode_pass(Decoder &decoder, const word_store &store, const block_shape &shape,
                               uint32_t pass) {
    const uint32_t kind = kind_of_pass(pass);
    const bool is_raw = pass_is_raw(shape.style, pass);
    if (pass == 0 || (shape.style & GPUJ2K_RESET))
        reset_contexts(decoder);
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
    fill_code(decoder.coder);
    return !pass_has_symbol(shape.style, pass) ||
           decode_uniformly(decoder.coder, SEGMENTATION_BITS) == SEGMENTATION_SYMBOL;
}

/* Leaves the planes and signs of the plan's block `index` in its store. */
template <typename Decoder>
DEVICE_INLINE void decode_passes(Decoder decoder, const decode_block *block, const warp_plan &plan,
                                 uint32_t index) {
    const word_store store = store_for(decoder, store_of_lane(&plan, index));
    uint32_t *const words = unstuffed_of_lane(&plan, index);
    const block_shape shape = block->shape;
    segment_cursor cursor = {};
    clear_store(decoder, store, shape, 1);
    for (uint32_t pass = 0; pass < shape.passes; pass++) {
        if (pass_begins_segment(shape.style, pass)) {
            const stuffed_segment segment =
                next_segment(&cursor, block, pass_is_raw(shape.style, pass));
            begin_segment(decoder.coder, words, unstuff_segment(decoder, segment, words));
        }
        if (!decode_pass(decoder, store, shape, pass) && symbol_must_hold(&shape, pass)) {
            raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
            clear_store(decoder, store, shape, coded_planes(&shape));
            return;
        }
    }
}

#endif

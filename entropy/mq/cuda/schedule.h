/* Shares the blocks to decode out among warps, a block to a lane or to a whole warp, and lays out
 * their memory. */
#ifndef ENTROPY_MQ_CUDA_SCHEDULE_H
#define ENTROPY_MQ_CUDA_SCHEDULE_H

#include "entropy/mq/words.h"
#include "entropy/stages.h"

BEGIN_C_DECLARATIONS

/* The warps that a multiprocessor holds. With more, the compiler has too few registers to overlap
 * the steps of a turn, which makes large batches 3% faster and all else slower. */
enum { WARPS_AT_ONCE = 20 };

/* A block's masks lie in layers. Its planes are numbered from the first that is coded. */
enum { LAYER_VISITED, LAYER_REFINED, LAYER_FIRST_PLANE };

/* A block's working memory, which a warp's blocks interleave. A word's place is an index into the
 * maps and into each layer. The maps have empty borders, and one more, all empty, after them. */
typedef struct {
    word_maps *maps;
    uint32_t *masks;
    uint32_t first_place, word_stride, layer_stride;
} word_store;

SHARED_INLINE uint32_t place_of_word(const word_store *store, uint32_t word) {
    return store->first_place + word * store->word_stride;
}

SHARED_INLINE uint32_t empty_place(const word_store *store) {
    return store->first_place + store->layer_stride;
}

SHARED_INLINE uint32_t *mask_at(const word_store *store, uint32_t layer, uint32_t at) {
    return store->masks + (layer * store->layer_stride + at);
}

typedef struct {
    uint32_t first, lanes;     /* its blocks, among the seats */
    uint32_t words, unstuffed; /* the most words of samples, and of codeword, that one has */
    uint8_t *memory;           /* its maps, codewords and masks */
    bool is_whole;             /* it has one block, on which all its lanes work */
} warp_plan;

typedef struct {
    uint32_t block, warp; /* a block with no passes has none, and then this is warp_count */
} decode_seat;

typedef struct { /* all in back-end memory */
    const warp_plan *warps;
    const decode_seat *seats;
    uint32_t warp_count, block_count;
} decode_schedule;

decode_schedule mq_schedule_decoding(queue *q, const decode_block *blocks, size_t count,
                                     spare_list spare, bool has_whole_warps);

SHARED_INLINE uint32_t *unstuffed_of_lane(const warp_plan *plan, uint32_t lane) {
    const size_t maps = sizeof(word_maps) * (plan->words + 1) * plan->lanes;
    return (uint32_t *)(void *)(plan->memory + maps) + plan->unstuffed * lane;
}

SHARED_INLINE word_store store_of_lane(const warp_plan *plan, uint32_t lane) {
    const word_store store = {(word_maps *)(void *)plan->memory,
                              unstuffed_of_lane(plan, plan->lanes), lane, plan->lanes,
                              plan->words * plan->lanes};
    return store;
}

END_C_DECLARATIONS
#endif

/* Shares the blocks to decode out among warps, a block to a lane, and lays out their memory. */
#ifndef ENTROPY_MQ_SCHEDULE_H
#define ENTROPY_MQ_SCHEDULE_H

#include "core/queue.h"
#include "entropy/mq/words.h"

BEGIN_C_DECLARATIONS

typedef struct {
    uint32_t first, lanes;     /* its blocks, among the seats */
    uint32_t words, unstuffed; /* the most words of samples, and of codeword, that one has */
    uint64_t offset;           /* in the schedule's memory, of its maps, codewords and masks */
} warp_plan;

typedef struct {
    uint32_t block, warp; /* a block with no passes has no warp */
} decode_seat;

typedef struct { /* all in back-end memory */
    const warp_plan *warps;
    const decode_seat *seats;
    uint8_t *memory;
    uint32_t warp_count, block_count;
} decode_schedule;

decode_schedule mq_schedule_decoding(queue *q, const decode_block *blocks, size_t count);

SHARED_INLINE uint32_t *unstuffed_of_lane(uint8_t *memory, const warp_plan *plan, uint32_t lane) {
    const size_t maps = sizeof(word_maps) * (plan->words + 1) * plan->lanes;
    return (uint32_t *)(void *)(memory + plan->offset + maps) + plan->unstuffed * lane;
}

SHARED_INLINE word_store store_of_lane(uint8_t *memory, const warp_plan *plan, uint32_t lane) {
    const word_store store = {(word_maps *)(void *)(memory + plan->offset),
                              unstuffed_of_lane(memory, plan, plan->lanes), lane, plan->lanes,
                              plan->words * plan->lanes};
    return store;
}

END_C_DECLARATIONS
#endif

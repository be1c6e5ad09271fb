/* Shares a list of blocks out among warps, a block to a lane, and lays out their memory. */
#ifndef ENTROPY_MQ_SCHEDULE_H
#define ENTROPY_MQ_SCHEDULE_H

#include "core/queue.h"
#include "entropy/mq/tables.h"
#include "entropy/mq/words.h"

BEGIN_C_DECLARATIONS

typedef struct {
    uint32_t first, lanes;  /* its blocks, among the seats */
    uint16_t words, layers; /* the most that any of them has */
    uint32_t spare;         /* bytes that each lane has to itself; a multiple of 16 */
    uint64_t offset; /* in the schedule's memory: the maps, then those bytes, then the masks */
} warp_plan;

typedef struct {
    uint32_t block, warp; /* a block with no passes has no warp */
} block_seat;

typedef struct { /* all in back-end memory */
    const mq_tables *tables;
    const warp_plan *warps;
    const block_seat *seats;
    uint8_t *memory;
    uint32_t warp_count, block_count;
} block_schedule;

/* A lane's spare bytes hold the decoder's unstuffed words, or the encoder's notes on each pass. */
block_schedule mq_schedule_decoding(queue *q, const decode_block *blocks, size_t count);
block_schedule mq_schedule_encoding(queue *q, const encode_block *blocks, size_t count);

SHARED_INLINE uint8_t *spare_of_lane(uint8_t *memory, const warp_plan *plan, uint32_t lane) {
    const size_t maps = sizeof(word_maps) * (plan->words + 1U) * plan->lanes;
    return memory + plan->offset + maps + plan->spare * lane;
}

SHARED_INLINE word_store store_of_lane(uint8_t *memory, const warp_plan *plan, uint32_t lane) {
    const word_store store = {(word_maps *)(void *)(memory + plan->offset),
                              (uint32_t *)(void *)spare_of_lane(memory, plan, plan->lanes), lane,
                              plan->lanes, plan->words * plan->lanes};
    return store;
}

END_C_DECLARATIONS
#endif

/* The stage that chooses quantiser indices, where effort 1 only rounds them.
 *
 * The standard says where each index is rebuilt, and leaves it to the encoder which one it sends.
 * The search takes the one with the least squared error plus a price on its bits. It writes a
 * changed copy of a block's coefficients, each moved as little as will give its chosen index, and
 * the block coders code that copy as they would any other.
 *
 *     samples.h     loads and stores a block, and says what a move does to the error
 *     mq_moves.h    what it does to the bits of the Part 1 coder
 *     ht_moves.h    and to those of the HT coder
 *     rounds.h      puts them together */
#ifndef ENCODER_SEARCH_STAGE_H
#define ENCODER_SEARCH_STAGE_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

enum {
    MOST_SEARCH_PARTS = 3,
    PRICE_ONE = 4096,  /* a price of one squared step for a bit */
    OVERLAP_ONE = 256, /* how much a basis function overlaps with itself */
    OVERLAP_REACH = 2
};

typedef enum {
    PART_DROPPED, /* it is not coded, so all of it is error */
    PART_KEPT,    /* it is coded as it is, and without loss */
    PART_SEARCHED
} part_role;

SHARED_INLINE uint32_t copy_element(uint32_t element) {
    return element == ELEMENT_FLOAT ? ELEMENT_FLOAT : ELEMENT_INT32;
}

typedef struct { /* one code-block */
    const void *source;
    void *changed;      /* receives the copy, unpadded */
    float inverse_step; /* of the indices that are chosen: those of the last cleanup pass */
    float step;
    float limit; /* no magnitude is raised to this, which the band could not hold */
    /* The colour transform is not orthogonal, so this block can make up for these shares of the
     * errors of the parts after it, which are searched first. */
    float follows[MOST_SEARCH_PARTS];
    int32_t price;
    uint8_t role; /* part_role */
} search_part;

typedef struct { /* a block, or the three of the colour transform that lie at one place */
    search_part parts[MOST_SEARCH_PARTS];
    uint32_t pitch; /* of the sources, in elements */
    uint16_t width, height;
    /* The wavelets are not orthogonal either. These are the inner products of a coefficient's basis
     * function with those of the next ones [along a row, down a column]. */
    int16_t overlaps[2][OVERLAP_REACH];
    uint8_t part_count, rounds;
    uint8_t element, orientation, is_causal, is_ht;
} search_job;

typedef struct { /* for each part: the largest magnitude in its copy, as in a block_survey */
    uint32_t largest[MOST_SEARCH_PARTS];
} search_result;

/* The results are back-end memory. */
typedef void search_stage(queue *q, const search_job *jobs, size_t count, search_result *results);

search_stage search_blocks_cpu, search_blocks_cuda;

END_C_DECLARATIONS
#endif

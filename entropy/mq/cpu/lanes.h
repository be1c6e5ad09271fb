/* Decoding many Part 1 blocks at once on one core, a block to each lane of AVX-512.
 *
 * One block's decisions each wait for the one before, so the only way to use a wide register is to
 * give its lanes different blocks. They go through the passes and the samples together, and a lane
 * whose block has nothing to decide at a sample idles. That pays where enough blocks of one size
 * have like numbers of passes, which entropy/mq/cpu/lane_groups.h finds out. */
#ifndef ENTROPY_MQ_CPU_LANES_H
#define ENTROPY_MQ_CPU_LANES_H

#include "entropy/mq/states.h"
#include "model/work.h"

enum {
    MQ_LANES = 32,
    LANE_TABLE_SIZE = 2 * MQ_LANES,
    LANE_MORE_PROBABLE = 0x80,
    LANE_HIGH_BYTE = 8,
    LANE_FLIPS_SIGN = 0x80,
    SIGNIFICANCE_PAIRS = 5,
    SIGN_PAIRS = 3
};

/* A sample's significant neighbours add up to a key. "Along" is the way in which its band is
 * low-pass. For a sign, each counts as +1 or -1, from the middle of the table. */
enum { KEY_ALONG = 15, KEY_ACROSS = 5, KEY_DIAGONAL = 1 };
enum { SIGN_KEY_HORIZONTAL = 5, SIGN_KEY_VERTICAL = 1, SIGN_KEY_MIDDLE = 12 };

/* A bit for the context's pair, and the shift to its byte there. */
SHARED_INLINE uint32_t lane_choice(uint32_t context) {
    const uint32_t pair = 1U << context / 2;
    return (pair < LANE_HIGH_BYTE ? pair : 2 * pair) | context % 2 * LANE_HIGH_BYTE;
}

typedef struct __attribute__((aligned(64))) {
    uint16_t estimates[LANE_TABLE_SIZE]; /* Qe, by state */
    /* What a state is XORed with: the low byte after the more probable symbol, else the high. */
    uint16_t changes[LANE_TABLE_SIZE];
    uint16_t significance[LANE_TABLE_SIZE]; /* choices by key; the high byte is for HH */
    uint16_t sign[MQ_LANES];
} lane_tables;

typedef struct { /* blocks of one style, each with at least one pass */
    const decode_block *const *blocks;
    uint32_t count;
    uint32_t width, height, passes; /* the largest */
} lane_group;

/* Only for GPUJ2K_CPU_AVX512. False, with nothing done, if there is no memory to work in. */
bool mq_decode_lanes(const lane_group *group);

#endif

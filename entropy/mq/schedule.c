#include "entropy/mq/schedule.h"

#include "entropy/mq/order.h"
#include "entropy/mq/stuffing.h"

/* Measured on Hopper: doubling a warp's lanes slows it by so many cost classes, as they wait for
 * one another, and a multiprocessor runs so many warps before they slow one another. */
enum { CLASSES_PER_DOUBLING = 6, UNHINDERED_WARPS = 6 };
enum { LANE_DOUBLINGS = 5, LINE_BYTES = 128 };

typedef struct { /* those that have passes, in order */
    const decode_block *blocks;
    const ranked_block *ranks;
    uint32_t count;
} coded_blocks;

static uint32_t decisions_of(const decode_block *block) {
    enum { PER_BYTE = 8, PER_WORD = 6 /* in each plane, at almost no bytes */ };
    return PER_BYTE * min_u32(block->length, LONGEST_SEGMENT) +
           PER_WORD * words_of(&block->shape) * coded_planes(&block->shape);
}

/* How often the lanes of a block's warp may double, for it to take the time of class `deadline`. */
static uint32_t doublings_for(uint32_t cost_class, int32_t deadline) {
    const int32_t slack = max_i32(deadline - (int32_t)cost_class, 0);
    return min_u32((uint32_t)slack / CLASSES_PER_DOUBLING, LANE_DOUBLINGS);
}

static float warp_time(const uint32_t *blocks_of_class, int32_t deadline) {
    float time = 0;
    for (uint32_t cost_class = 0; cost_class < COST_CLASSES; cost_class++) {
        if (!blocks_of_class[cost_class])
            continue;
        const uint32_t doublings = doublings_for(cost_class, deadline);
        time += (float)blocks_of_class[cost_class] *
                mq_cost_of_class(cost_class + doublings * CLASSES_PER_DOUBLING) /
                (float)(1U << doublings);
    }
    return time;
}

/* Few lanes finish a block sooner, and many get more done. This is the earliest deadline whose
 * warps fit this queue's share of the device, in the time that the heaviest block takes anyway. */
static int32_t choose_deadline(const queue *q, const coded_blocks *coded) {
    uint32_t blocks_of_class[COST_CLASSES] = {0}, heaviest = 0;
    for (uint32_t i = 0; i < coded->count; i++) {
        blocks_of_class[class_of_rank(coded->ranks[i])]++;
        heaviest = max_u32(heaviest, class_of_rank(coded->ranks[i]));
    }
    const float warps_at_once =
        (float)(q->multiprocessors * UNHINDERED_WARPS) / (float)max_u32(q->company, 1);
    const int32_t span = LANE_DOUBLINGS * CLASSES_PER_DOUBLING;
    int32_t deadline = (int32_t)heaviest - span;
    while (deadline < (int32_t)heaviest + span &&
           warp_time(blocks_of_class, deadline) >
               warps_at_once * mq_cost_of_class((uint32_t)max_i32(deadline, (int32_t)heaviest)))
        deadline++;
    return deadline;
}

static warp_plan fill_warp(const coded_blocks *coded, uint32_t first, int32_t deadline) {
    warp_plan plan = {.first = first};
    for (uint32_t seat = first, heaviest = 0; seat < coded->count; seat++, plan.lanes++) {
        const decode_block *block = &coded->blocks[coded->ranks[seat].block];
        heaviest = max_u32(heaviest, class_of_rank(coded->ranks[seat]));
        if (plan.lanes >> doublings_for(heaviest, deadline))
            break;
        plan.words = max_u32(plan.words, words_of(&block->shape));
        plan.unstuffed = max_u32(plan.unstuffed, unstuffed_words(block->length));
    }
    plan.unstuffed = (uint32_t)round_up(plan.unstuffed, LINE_BYTES / sizeof(uint32_t));
    return plan;
}

/* Its first block has the most planes. */
static uint64_t memory_of_warp(const coded_blocks *coded, const warp_plan *plan) {
    const uint32_t layers =
        LAYER_FIRST_PLANE + coded_planes(&coded->blocks[coded->ranks[plan->first].block].shape);
    const uint64_t lane_bytes = sizeof(word_maps) * (plan->words + 1) +
                                sizeof(uint32_t) * (plan->unstuffed + layers * plan->words);
    return round_up(lane_bytes * plan->lanes, LINE_BYTES);
}

decode_schedule mq_schedule_decoding(queue *q, const decode_block *blocks, size_t count) {
    void *visible_seats;
    decode_seat *seats = queue_stage(q, count * sizeof *seats, &visible_seats);
    ranked_block *ranks = queue_take_host(q, 2 * count * sizeof *ranks);
    warp_plan *warps = queue_take_host(q, count * sizeof *warps);
    if (!seats || !ranks || !warps)
        return (decode_schedule){0};
    coded_blocks coded = {blocks, ranks, 0};
    for (size_t i = 0; i < count; i++) {
        ranks[i] = mq_rank(&blocks[i].shape, i, decisions_of(&blocks[i]));
        coded.count += blocks[i].shape.passes != 0;
    }
    mq_sort_ranks(ranks, count);
    const int32_t deadline = choose_deadline(q, &coded);
    uint32_t seat = 0, warp_count = 0;
    uint64_t size = 0;
    for (; seat < coded.count; warp_count++) {
        warp_plan *plan = &warps[warp_count];
        *plan = fill_warp(&coded, seat, deadline);
        plan->offset = size;
        size += memory_of_warp(&coded, plan);
        for (; seat < plan->first + plan->lanes; seat++)
            seats[seat] = (decode_seat){ranks[seat].block, warp_count};
    }
    for (; seat < count; seat++)
        seats[seat] = (decode_seat){ranks[seat].block, warp_count};
    return (decode_schedule){queue_publish(q, warps, warp_count * sizeof *warps), visible_seats,
                             queue_take(q, size), warp_count, (uint32_t)count};
}

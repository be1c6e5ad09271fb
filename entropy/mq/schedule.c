#include "entropy/mq/schedule.h"

#include "entropy/mq/block_passes.h"

#ifdef MQ_TUNING
extern uint32_t tune_lanes, tune_overlap, tune_slope;
#else
enum { tune_lanes = 0, tune_overlap = 6, tune_slope = 3 };
#endif

enum { LANE_DOUBLINGS = 5, CLASS_STEP_BITS = 4, COST_CLASSES = 256, LEAST_COST_BITS = 4 };
enum { RADIX_BITS = 10, RADIX = 1 << RADIX_BITS, LINE_BYTES = 128 };

typedef struct {
    uint32_t key; /* blocks that will keep in step have near keys, and the heaviest the lowest */
    uint32_t block;
    uint16_t words, spare;
    uint8_t layers, cost_class;
} block_need;

/* Classes are steps of a sixteenth of an octave of decisions. */
static uint8_t class_of_cost(uint32_t cost) {
    const uint32_t least = float_bits(1 << LEAST_COST_BITS), bits = float_bits((float)cost);
    return (uint8_t)min_u32((max_u32(bits, least) - least) >> (23 - CLASS_STEP_BITS),
                            COST_CLASSES - 1);
}

static float cost_of_class(uint32_t cost_class) {
    return float_from_bits(float_bits(1 << LEAST_COST_BITS) +
                           (cost_class << (23 - CLASS_STEP_BITS)));
}

static block_need need_of(const block_shape *shape, size_t block, uint32_t planes, uint32_t spare,
                          uint32_t cost) {
    const uint32_t words = words_of(shape), size_class = bit_length((words - 1) / 2);
    const uint8_t cost_class = class_of_cost(cost);
    const uint32_t kind =
        ((uint32_t)shape->passes << 1 | (shape->style & GPUJ2K_BYPASS)) << 3 | size_class;
    return (block_need){~(kind << 8 | cost_class),
                        (uint32_t)block,
                        (uint16_t)words,
                        (uint16_t)round_up(spare, 16),
                        (uint8_t)(planes ? LAYER_FIRST_PLANE + planes : 0),
                        cost_class};
}

static void sort_by_digit(const block_need *from, block_need *to, uint32_t count, uint32_t shift) {
    uint32_t starts[RADIX + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % RADIX + 1]++;
    for (uint32_t digit = 1; digit < RADIX; digit++)
        starts[digit] += starts[digit - 1];
    for (uint32_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % RADIX]++] = from[i];
}

/* Each doubling of the lanes slows a warp by some classes, as they wait for one another. This is
 * how many a block's warp may have to be done by the time of class `deadline`. */
static uint32_t doublings_for(uint32_t cost_class, int32_t deadline) {
    if (tune_lanes)
        return bit_length(tune_lanes) - 1;
    const int32_t slack = max_i32(deadline - (int32_t)cost_class, 0);
    return min_u32((uint32_t)slack / tune_slope, LANE_DOUBLINGS);
}

static float warp_time(const uint32_t *blocks_of_class, int32_t deadline) {
    float time = 0;
    for (uint32_t cost_class = 0; cost_class < COST_CLASSES; cost_class++) {
        if (!blocks_of_class[cost_class])
            continue;
        const uint32_t doublings = doublings_for(cost_class, deadline);
        time += (float)blocks_of_class[cost_class] *
                cost_of_class(cost_class + doublings * tune_slope) / (float)(1U << doublings);
    }
    return time;
}

/* Few lanes finish a block sooner, and many get more done. This is the earliest deadline whose
 * warps fit this queue's share of the device, in the time that the heaviest block takes anyway. */
static int32_t choose_deadline(const queue *q, const block_need *needs, uint32_t count) {
    uint32_t blocks_of_class[COST_CLASSES] = {0}, heaviest = 0;
    for (uint32_t i = 0; i < count && needs[i].layers; i++) {
        blocks_of_class[needs[i].cost_class]++;
        heaviest = max_u32(heaviest, needs[i].cost_class);
    }
    const float warps_at_once =
        (float)(q->multiprocessors * tune_overlap) / (float)max_u32(q->company, 1);
    const int32_t span = LANE_DOUBLINGS * (int32_t)tune_slope;
    int32_t deadline = (int32_t)heaviest - span;
    while (deadline < (int32_t)heaviest + span &&
           warp_time(blocks_of_class, deadline) >
               warps_at_once * cost_of_class((uint32_t)max_i32(deadline, (int32_t)heaviest)))
        deadline++;
    return deadline;
}

static warp_plan fill_warp(const block_need *needs, uint32_t first, uint32_t count,
                           int32_t deadline) {
    warp_plan plan = {.first = first};
    uint32_t heaviest = 0;
    for (const block_need *need = needs + first; need < needs + count && need->layers; need++) {
        heaviest = max_u32(heaviest, need->cost_class);
        if (plan.lanes >> doublings_for(heaviest, deadline))
            break;
        plan.lanes++;
        plan.words = (uint16_t)max_u32(plan.words, need->words);
        plan.layers = (uint16_t)max_u32(plan.layers, need->layers);
        plan.spare = max_u32(plan.spare, need->spare);
    }
    plan.spare = (uint32_t)round_up(plan.spare, LINE_BYTES);
    return plan;
}

static uint64_t memory_of_warp(const warp_plan *plan) {
    const uint64_t word_bytes = sizeof(word_maps) + sizeof(uint32_t) * plan->layers;
    return round_up((word_bytes * plan->words + sizeof(word_maps) + plan->spare) * plan->lanes,
                    LINE_BYTES);
}

static const mq_tables *publish_tables(queue *q) {
    void *visible_at;
    mq_tables *tables = queue_stage(q, sizeof *tables, &visible_at);
    if (tables)
        mq_fill_tables(tables);
    return visible_at;
}

/* `needs` has room for twice `count`. */
static block_schedule schedule(queue *q, block_need *needs, uint32_t count) {
    void *visible_seats;
    block_seat *seats = queue_stage(q, count * sizeof *seats, &visible_seats);
    warp_plan *warps = queue_take_host(q, count * sizeof *warps);
    if (!needs || !seats || !warps)
        return (block_schedule){0};
    sort_by_digit(needs, needs + count, count, 0);
    sort_by_digit(needs + count, needs, count, RADIX_BITS);
    const int32_t deadline = choose_deadline(q, needs, count);
    uint32_t seated = 0, warp_count = 0;
    uint64_t size = 0;
    for (; seated < count && needs[seated].layers; warp_count++) {
        warp_plan *plan = &warps[warp_count];
        *plan = fill_warp(needs, seated, count, deadline);
        plan->offset = size;
        size += memory_of_warp(plan);
        for (; seated < plan->first + plan->lanes; seated++)
            seats[seated] = (block_seat){needs[seated].block, warp_count};
    }
    for (; seated < count; seated++)
        seats[seated] = (block_seat){needs[seated].block, warp_count};
    return (block_schedule){publish_tables(q), queue_publish(q, warps, warp_count * sizeof *warps),
                            visible_seats,     queue_take(q, size),
                            warp_count,        count};
}

block_schedule mq_schedule_decoding(queue *q, const decode_block *blocks, size_t count) {
    enum { DECISIONS_PER_BYTE = 8, DECISIONS_PER_WORD = 6 /* in a plane, at almost no bytes */ };
    block_need *needs = queue_take_host(q, 2 * count * sizeof *needs);
    for (size_t i = 0; needs && i < count; i++) {
        const block_shape *shape = &blocks[i].shape;
        const uint32_t planes = coded_planes(shape), bytes = 4 * unstuffed_words(blocks[i].length);
        needs[i] =
            need_of(shape, i, planes, bytes,
                    DECISIONS_PER_BYTE * bytes + DECISIONS_PER_WORD * words_of(shape) * planes);
    }
    return schedule(q, needs, (uint32_t)count);
}

block_schedule mq_schedule_encoding(queue *q, const encode_block *blocks, size_t count) {
    block_need *needs = queue_take_host(q, 2 * count * sizeof *needs);
    for (size_t i = 0; needs && i < count; i++) {
        const block_shape *shape = &blocks[i].shape;
        needs[i] =
            need_of(shape, i, sliced_planes(&blocks[i]),
                    shape->passes * (uint32_t)(sizeof(pass_mark) + sizeof(double)), blocks[i].cost);
    }
    return schedule(q, needs, (uint32_t)count);
}

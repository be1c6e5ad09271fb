/* A block is decoded soonest if it has a whole warp, and the most gets done if 32 blocks share
 * one. So the schedule predicts each block's time with each number of lanes, chooses a
 * deadline, and gives each warp the most lanes that meet it. An earlier deadline takes more warps,
 * which slow each other down, so it pays only while it takes few more. */
#include "entropy/mq/cuda/schedule.h"

#include <float.h>

#include "entropy/mq/cuda/order.h"
#include "entropy/mq/stuffing.h"

typedef struct { /* a warp's cycles, by its heaviest block's bytes and its words in all planes */
    uint32_t lanes;
    float per_byte, per_word;
    float load; /* how much of its multiprocessor it takes while it runs */
} warp_kind;

/* Fitted to the instructions' latencies on Hopper, over the blocks of photographs and CT slices.
 * Lanes wait for one another in each word, so it is the words that cost more with more lanes. Two
 * or three blocks are better off with a warp each. */
static const warp_kind KINDS[] = {{1, 750, 540, 2},    {4, 1240, 4200, 1},  {6, 1260, 4850, 1},
                                  {8, 1270, 5300, 1},  {12, 1290, 6100, 1}, {16, 1300, 6600, 1},
                                  {24, 1300, 7300, 1}, {32, 1300, 7900, 1}};

enum { WHOLE_WARP, FEWEST_LANES, MOST_LANES = COUNT_OF(KINDS) - 1 };
enum { MOST_SAMPLED_BLOCKS = 128, DEADLINES_TRIED = 38, LINE_BYTES = 128 };

typedef struct {
    float bytes, words;
} block_work;

typedef struct { /* all that is asked of a block, small enough for a chunk's to stay in cache */
    uint16_t bytes, words, planes;
} block_size;

typedef struct { /* those that have passes, in order */
    const block_size *sizes;
    const ranked_block *ranks;
    uint32_t count;
    uint32_t first_kind; /* that they may have */
} coded_blocks;

static block_size size_at(const coded_blocks *coded, uint32_t seat) {
    return coded->sizes[coded->ranks[seat].block];
}

static block_work work_of(block_size size) {
    return (block_work){size.bytes, (float)(size.words * size.planes)};
}

static float cycles_of(block_work work, uint32_t kind) {
    return KINDS[kind].per_byte * work.bytes + KINDS[kind].per_word * work.words;
}

/* The kind with the most lanes, up to `kind`, that meets the deadline if any does. */
static uint32_t kind_for(const coded_blocks *coded, block_work work, uint32_t kind,
                         float deadline) {
    /* More lanes never take less time, so a heavy block need not try each kind. */
    if (cycles_of(work, coded->first_kind + 1) > deadline)
        return coded->first_kind;
    while (kind > coded->first_kind && cycles_of(work, kind) > deadline)
        kind--;
    return kind;
}

/* `kinds` are the sample's for a later deadline, and become those for this one. */
static float mean_load(const coded_blocks *coded, const block_work *sample, uint32_t *kinds,
                       uint32_t count, float deadline) {
    float load = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t kind = kinds[i] = kind_for(coded, sample[i], kinds[i], deadline);
        load += cycles_of(sample[i], kind) * KINDS[kind].load / (float)KINDS[kind].lanes;
    }
    return load / (float)count;
}

/* The call lasts until the deadline on an empty device, and on a crowded one as long as this
 * queue's share of it takes for all the warps. In between it takes about the hypotenuse of the two,
 * which this makes least. `most` has the most bytes and words of any block. */
static float choose_deadline(const queue *q, const coded_blocks *coded, block_work most) {
    /* A deadline a tenth too early can double the warps, so the steps are no longer than that. */
    const float step = 0.91F;
    /* The warps of a queue that is alone all start at once, so it does better with fewer. */
    const float company = (float)max_u32(q->company, 1) + 0.5F;
    const float room = (float)(q->multiprocessors * WARPS_AT_ONCE) / company;
    block_work sample[MOST_SAMPLED_BLOCKS];
    const uint32_t count = min_u32(coded->count, MOST_SAMPLED_BLOCKS);
    uint32_t kinds[MOST_SAMPLED_BLOCKS];
    for (uint64_t i = 0; i < count; i++) {
        sample[i] = work_of(size_at(coded, (uint32_t)((2 * i + 1) * coded->count / count / 2)));
        kinds[i] = MOST_LANES;
    }
    float deadline = cycles_of(most, MOST_LANES), best = deadline, least_square = FLT_MAX;
    for (uint32_t tried = 0; count && tried < DEADLINES_TRIED; tried++) {
        const float crowded =
            mean_load(coded, sample, kinds, count, deadline) * (float)coded->count / room;
        const float square = deadline * deadline + crowded * crowded;
        if (square < least_square) {
            least_square = square;
            best = deadline;
        }
        deadline *= step;
    }
    return best;
}

static warp_plan fill_warp(const coded_blocks *coded, uint32_t first, float deadline) {
    warp_plan plan = {.first = first};
    for (uint32_t seat = first, kind = MOST_LANES;
         seat < coded->count && plan.lanes < KINDS[kind].lanes; seat++, plan.lanes++) {
        const block_size size = size_at(coded, seat);
        kind = kind_for(coded, work_of(size), kind, deadline);
        if (plan.lanes >= KINDS[kind].lanes)
            break;
        plan.words = max_u32(plan.words, size.words);
        plan.unstuffed = max_u32(plan.unstuffed, unstuffed_words(size.bytes));
    }
    plan.unstuffed = (uint32_t)round_up(plan.unstuffed, LINE_BYTES / sizeof(uint32_t));
    plan.is_whole = plan.lanes == 1 && coded->first_kind == WHOLE_WARP;
    return plan;
}

/* Its first block has the most planes. */
static uint64_t memory_of_warp(const coded_blocks *coded, const warp_plan *plan) {
    const uint32_t layers = LAYER_FIRST_PLANE + size_at(coded, plan->first).planes;
    const uint64_t lane_bytes = sizeof(word_maps) * (plan->words + 1) +
                                sizeof(uint32_t) * (plan->unstuffed + layers * plan->words);
    return round_up(lane_bytes * plan->lanes, LINE_BYTES);
}

/* Gives the first warp that has no room. */
static warp_plan *fill_memory(const coded_blocks *coded, warp_plan *plan, const warp_plan *end,
                              spare_memory memory) {
    for (uint64_t used = 0; plan < end && used + memory_of_warp(coded, plan) <= memory.size;
         used += memory_of_warp(coded, plan++))
        plan->memory = memory.data + used;
    return plan;
}

/* The first warps get the spare memory. The others' comes in modest pieces, which fit the gaps that
 * an arena has left. */
static void place_warps(queue *q, const coded_blocks *coded, warp_plan *warps, uint32_t count,
                        spare_list spare) {
    enum { PIECE_BYTES = 4 << 20 };
    warp_plan *plan = warps, *const end = warps + count;
    for (size_t i = 0; i < spare.count; i++)
        plan = fill_memory(coded, plan, end, spare.items[i]);
    while (plan < end) {
        spare_memory piece = {0};
        for (const warp_plan *next = plan; next < end && piece.size < PIECE_BYTES; next++)
            piece.size += memory_of_warp(coded, next);
        piece.data = queue_take(q, piece.size);
        plan = piece.data ? fill_memory(coded, plan, end, piece) : end;
    }
}

decode_schedule mq_schedule_decoding(queue *q, const decode_block *blocks, size_t count,
                                     spare_list spare, bool has_whole_warps) {
    void *visible_seats;
    decode_seat *seats = queue_stage(q, count * sizeof *seats, &visible_seats);
    ranked_block *ranks = queue_take_host(q, 2 * count * sizeof *ranks);
    warp_plan *warps = queue_take_host(q, count * sizeof *warps);
    block_size *sizes = queue_take_host(q, count * sizeof *sizes);
    if (!seats || !ranks || !warps || !sizes)
        return (decode_schedule){0};
    coded_blocks coded = {sizes, ranks, 0, has_whole_warps ? WHOLE_WARP : FEWEST_LANES};
    uint32_t most_bytes = 0, most_words = 0;
    for (size_t i = 0; i < count; i++) {
        const block_shape *shape = &blocks[i].shape;
        sizes[i] = (block_size){(uint16_t)min_u32(blocks[i].length, LONGEST_SEGMENT),
                                (uint16_t)words_of(shape), (uint16_t)coded_planes(shape)};
        most_bytes = max_u32(most_bytes, sizes[i].bytes);
        most_words = max_u32(most_words, (uint32_t)sizes[i].words * sizes[i].planes);
        ranks[i] = mq_rank(shape, i, blocks[i].length);
        coded.count += shape->passes != 0;
    }
    mq_sort_ranks(ranks, count);
    const float deadline =
        choose_deadline(q, &coded, (block_work){(float)most_bytes, (float)most_words});
    uint32_t seat = 0, warp_count = 0;
    for (; seat < coded.count; warp_count++) {
        warp_plan *plan = &warps[warp_count];
        *plan = fill_warp(&coded, seat, deadline);
        for (; seat < plan->first + plan->lanes; seat++)
            seats[seat] = (decode_seat){ranks[seat].block, warp_count};
    }
    for (; seat < count; seat++)
        seats[seat] = (decode_seat){ranks[seat].block, warp_count};
    place_warps(q, &coded, warps, warp_count, spare);
    return (decode_schedule){queue_publish(q, warps, warp_count * sizeof *warps), visible_seats,
                             warp_count, (uint32_t)count};
}

/* Part 1's coders work on bit-planes, however many there are, so only their loads and stores know
 * of wide elements. HT's work on whole magnitudes.
 *
 * The bands of a 32-bit image declare up to 37 planes, but most of their blocks fill no more than
 * 31. So an HT block is first *narrowed* to int32 elements and given to the ordinary coder. If that
 * fails the block is *deep*, and takes a coder whose magnitudes have 64 bits. Either way it has the
 * same bytes. Each block has a *mark* in back-end memory that says if it is deep, so the host never
 * waits to find out. Narrowing sets it when encoding. When decoding it is the block's fault word,
 * since to the ordinary decoder a magnitude of more than 31 bits is damage.
 *
 * A narrowed block is decoded into the first half of each row of its own target, and is widened
 * where it lies. */
#include "entropy/wide/stages.h"

#include "device/split.h"
#include "entropy/wide/tasks.h"

static bool decodes_to_wide(const void *block) {
    return ((const decode_block *)block)->shape.element == ELEMENT_INT64;
}

static bool encodes_from_wide(const void *block) {
    return ((const encode_block *)block)->shape.element == ELEMENT_INT64;
}

void mq_decode_any(queue *q, const decode_block *blocks, size_t count) {
    const split_list parts = split_items(q, RECORDS(blocks, count), decodes_to_wide);
    STAGE_FOR(q, mq_decode_wide)(q, parts.passed.items, parts.passed.count);
    STAGE_FOR(q, mq_decode)(q, parts.failed.items, parts.failed.count);
}

void mq_encode_any(queue *q, const encode_block *blocks, size_t count) {
    const split_list parts = split_items(q, RECORDS(blocks, count), encodes_from_wide);
    STAGE_FOR(q, mq_encode_wide)(q, parts.passed.items, parts.passed.count);
    STAGE_FOR(q, mq_encode)(q, parts.failed.items, parts.failed.count);
}

static void run_tasks(queue *q, wide_action action, const wide_task *tasks, size_t count) {
    if (count && !queue_failed(q))
        STAGE_FOR(q, run_wide_tasks)(q, action, tasks, count);
}

static block_shape narrowed(block_shape shape) {
    shape.element = ELEMENT_INT32;
    shape.magnitude_planes = (uint8_t)min_u32(shape.magnitude_planes, MAX_MAGNITUDE_PLANES);
    return shape;
}

/* Those that it is no use to try. */
static bool is_surely_deep(const decode_block *block) {
    return block->shape.first_plane >= MAX_MAGNITUDE_PLANES ||
           block->roi_shift > MAX_MAGNITUDE_PLANES || block->pitch > INT32_MAX;
}

void ht_decode_any(queue *q, const decode_block *blocks, size_t count) {
    decode_block *ordinary = queue_take_host(q, count * sizeof *ordinary);
    wide_task *tasks = queue_take_host(q, count * sizeof *tasks);
    uint32_t *marks = queue_take_cleared(q, count * sizeof *marks);
    if (!ordinary || !tasks || !marks)
        return;
    size_t listed = 0, wide = 0;
    for (size_t i = 0; i < count; i++) {
        decode_block block = blocks[i];
        if (decodes_to_wide(&block)) {
            tasks[wide++] =
                (wide_task){.decode = block, .mark = is_surely_deep(&block) ? NULL : &marks[i]};
            if (is_surely_deep(&block))
                continue;
            block.shape = narrowed(block.shape);
            block.pitch *= 2;
            block.fault = &marks[i];
        }
        ordinary[listed++] = block;
    }
    STAGE_FOR(q, ht_decode)(q, ordinary, listed);
    run_tasks(q, TASK_WIDEN, tasks, wide);
    run_tasks(q, TASK_DECODE_DEEP, tasks, wide);
}

/* In elements, so that each copy starts on a multiple of 16 bytes. */
static uint64_t room_for_copy(const encode_block *block) {
    return round_up((uint64_t)block->shape.width * block->shape.height, 4);
}

void ht_encode_any(queue *q, const encode_block *blocks, size_t count) {
    uint64_t elements = 0;
    for (size_t i = 0; i < count; i++)
        elements += encodes_from_wide(&blocks[i]) ? room_for_copy(&blocks[i]) : 0;
    int32_t *copy = queue_take(q, elements * sizeof *copy);
    encode_block *ordinary = queue_take_transfer(q, count * sizeof *ordinary);
    wide_task *tasks = queue_take_host(q, count * sizeof *tasks);
    uint32_t *marks = queue_take(q, count * sizeof *marks);
    if (!copy || !ordinary || !tasks || !marks)
        return;
    size_t wide = 0;
    for (size_t i = 0; i < count; i++) {
        encode_block *block = &ordinary[i];
        *block = blocks[i];
        if (!encodes_from_wide(block))
            continue;
        tasks[wide++] = (wide_task){.encode = *block, .mark = &marks[i], .narrow = copy};
        block->shape = narrowed(block->shape);
        block->source = copy;
        block->pitch = block->shape.width;
        copy += room_for_copy(block);
    }
    run_tasks(q, TASK_NARROW, tasks, wide);
    STAGE_FOR(q, ht_encode)(q, ordinary, count);
    run_tasks(q, TASK_ENCODE_DEEP, tasks, wide);
}

void survey_wide_blocks(queue *q, const encode_block *blocks, size_t count, block_survey *surveys) {
    wide_task *tasks = queue_take_host(q, count * sizeof *tasks);
    size_t listed = 0;
    for (size_t i = 0; tasks && surveys && i < count; i++)
        if (encodes_from_wide(&blocks[i]))
            tasks[listed++] = (wide_task){.encode = blocks[i], .mark = &surveys[i].largest};
    run_tasks(q, TASK_MEASURE, tasks, listed);
}

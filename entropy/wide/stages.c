/* The bands of a 32-bit image declare up to 37 planes, but most of their blocks fill no more than
 * 31. Those are *narrowed* to int32 elements and go through the ordinary coders, at their speed.
 * Only the *deep* blocks that are left take the plain coders, whose magnitudes have 64 bits. Either
 * way a block has the same bytes.
 *
 * An MQ block's first plane says which kind it is. An HT block's header does not, so each is tried
 * narrow, with a *mark* in back-end memory that says if that failed. Narrowing sets it when
 * encoding. When decoding it is the block's fault word, since to the ordinary decoder a magnitude
 * of more than 31 bits is damage. So the host never waits to learn which blocks are deep.
 *
 * A narrowed block is decoded into the first half of each row of its own target, and is widened
 * where it lies. */
#include "entropy/wide/stages.h"

#include "device/split.h"
#include "entropy/wide/tasks.h"

static void run_tasks(queue *q, wide_action action, const wide_task *tasks, size_t count) {
    if (count && !queue_failed(q))
        STAGE_FOR(q, run_wide_tasks)(q, action, tasks, count);
}

static block_shape narrowed(block_shape shape) {
    shape.element = ELEMENT_INT32;
    shape.magnitude_planes = (uint8_t)min_u32(shape.magnitude_planes, MAX_MAGNITUDE_PLANES);
    return shape;
}

typedef struct { /* the tasks of narrowed blocks fill it from the front, and deep ones the back */
    wide_task *items;
    size_t capacity, narrow_count, deep_count;
    uint32_t *marks; /* one for each narrowed block */
} task_list;

static bool take_tasks(queue *q, task_list *tasks, size_t count) {
    *tasks = (task_list){queue_take_host(q, count * sizeof(wide_task)), count,
                         .marks = queue_take_cleared(q, count * sizeof(uint32_t))};
    return tasks->items && tasks->marks;
}

static wide_task *add_task(task_list *tasks, bool is_deep) {
    const size_t at = is_deep ? tasks->capacity - ++tasks->deep_count : tasks->narrow_count++;
    tasks->items[at] = (wide_task){.mark = is_deep ? NULL : &tasks->marks[at]};
    return &tasks->items[at];
}

static void run_deep_tasks(queue *q, wide_action action, const task_list *tasks) {
    run_tasks(q, action, tasks->items + tasks->capacity - tasks->deep_count, tasks->deep_count);
}

static void decode_any(queue *q, const decode_block *blocks, size_t count, bool is_ht) {
    task_list tasks;
    decode_block *ordinary = count ? queue_take_host(q, count * sizeof *ordinary) : NULL;
    if (!ordinary || !take_tasks(q, &tasks, count))
        return;
    size_t listed = 0;
    for (const decode_block *block = blocks; block < blocks + count; block++) {
        if (block->shape.element != ELEMENT_INT64) {
            ordinary[listed++] = *block;
            continue;
        }
        const bool is_deep = block->shape.first_plane >= MAX_MAGNITUDE_PLANES ||
                             block->roi_shift > MAX_MAGNITUDE_PLANES || block->pitch > INT32_MAX;
        wide_task *task = add_task(&tasks, is_deep);
        task->decode = *block;
        if (is_deep)
            continue;
        decode_block *narrow = &ordinary[listed++];
        *narrow = *block;
        narrow->shape = narrowed(block->shape);
        narrow->pitch *= 2;
        narrow->fault = is_ht ? task->mark : block->fault;
    }
    if (listed)
        (is_ht ? STAGE_FOR(q, ht_decode) : STAGE_FOR(q, mq_decode))(q, ordinary, listed);
    run_tasks(q, TASK_WIDEN, tasks.items, tasks.narrow_count);
    if (is_ht)
        run_tasks(q, TASK_DECODE_HT, tasks.items, tasks.narrow_count);
    run_deep_tasks(q, is_ht ? TASK_DECODE_HT : TASK_DECODE_MQ, &tasks);
}

void mq_decode_any(queue *q, const decode_block *blocks, size_t count) {
    decode_any(q, blocks, count, false);
}

void ht_decode_any(queue *q, const decode_block *blocks, size_t count) {
    decode_any(q, blocks, count, true);
}

static bool is_narrowed(const encode_block *block) {
    return block->shape.element == ELEMENT_INT64 && block->shape.first_plane < MAX_MAGNITUDE_PLANES;
}

/* In elements, so that each copy starts on a multiple of 16 bytes. */
static uint64_t room_for_copy(const encode_block *block) {
    return round_up((uint64_t)block->shape.width * block->shape.height, 4);
}

static void encode_any(queue *q, const encode_block *blocks, size_t count, bool is_ht) {
    uint64_t elements = 0;
    for (size_t i = 0; i < count; i++)
        elements += is_narrowed(&blocks[i]) ? room_for_copy(&blocks[i]) : 0;
    task_list tasks;
    int32_t *copy = queue_take(q, elements * sizeof *copy);
    encode_block *ordinary = queue_take_transfer(q, count * sizeof *ordinary);
    if (!copy || !ordinary || !take_tasks(q, &tasks, count))
        return;
    size_t listed = 0;
    for (const encode_block *block = blocks; block < blocks + count; block++) {
        if (block->shape.element != ELEMENT_INT64) {
            ordinary[listed++] = *block;
            continue;
        }
        wide_task *task = add_task(&tasks, !is_narrowed(block));
        task->encode = *block;
        if (!is_narrowed(block))
            continue;
        encode_block *narrow = &ordinary[listed++];
        *narrow = *block;
        narrow->shape = narrowed(block->shape);
        narrow->source = task->narrow = copy;
        narrow->pitch = block->shape.width;
        copy += room_for_copy(block);
    }
    run_tasks(q, TASK_NARROW, tasks.items, tasks.narrow_count);
    if (listed)
        (is_ht ? STAGE_FOR(q, ht_encode) : STAGE_FOR(q, mq_encode))(q, ordinary, listed);
    if (is_ht)
        run_tasks(q, TASK_ENCODE_HT, tasks.items, tasks.narrow_count);
    else
        run_deep_tasks(q, TASK_ENCODE_MQ, &tasks);
}

void mq_encode_any(queue *q, const encode_block *blocks, size_t count) {
    encode_any(q, blocks, count, false);
}

void ht_encode_any(queue *q, const encode_block *blocks, size_t count) {
    encode_any(q, blocks, count, true);
}

void survey_wide_blocks(queue *q, const encode_block *blocks, size_t count, block_survey *surveys) {
    wide_task *tasks = queue_take_host(q, count * sizeof *tasks);
    size_t listed = 0;
    for (size_t i = 0; tasks && surveys && i < count; i++)
        if (blocks[i].shape.element == ELEMENT_INT64)
            tasks[listed++] = (wide_task){.encode = blocks[i], .mark = &surveys[i].largest};
    run_tasks(q, TASK_MEASURE, tasks, listed);
}

#include "device/copy.h"

enum { COPIES_PER_TASK = 64 };

bool copy_list_add(copy_list *copies, void *to, const void *from, uint64_t size) {
    if (!list_reserve(copies, size / LONGEST_COPY + 1))
        return false;
    const byte_copy *end = cut_into_copies(copies->items + copies->count, to, from, size);
    copies->count = (size_t)(end - copies->items);
    return true;
}

static void copy_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const byte_copy *copy = (const byte_copy *)context + index;
    memcpy(copy->to, copy->from, copy->size);
}

void copy_bytes_cpu(queue *q, const byte_copy *copies, size_t count) {
    if (!queue_failed(q))
        pool_for_runs(q->pool, count, COPIES_PER_TASK, copy_one, (void *)copies);
}

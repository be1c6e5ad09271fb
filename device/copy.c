#include "device/copy.h"

enum { COPIES_PER_TASK = 64 };

bool copy_list_add(copy_list *copies, void *to, const void *from, uint64_t size) {
    for (uint64_t done = 0; done < size; done += LONGEST_COPY)
        if (!list_push(copies, (byte_copy){(const uint8_t *)from + done, (uint8_t *)to + done,
                                           (uint32_t)min_u64(size - done, LONGEST_COPY)}))
            return false;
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

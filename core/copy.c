#include "core/copy.h"

enum { LONGEST_COPY = 16 << 10, COPIES_PER_TASK = 64 };

bool copy_list_add(copy_list *copies, void *to, const void *from, uint64_t size) {
    for (uint64_t done = 0; done < size; done += LONGEST_COPY)
        if (!list_push(copies, (byte_copy){(const uint8_t *)from + done, (uint8_t *)to + done,
                                           (uint32_t)min_u64(size - done, LONGEST_COPY)}))
            return false;
    return true;
}

typedef struct {
    const byte_copy *copies;
    size_t count;
} copy_work;

static void copy_some(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const copy_work *work = context;
    const size_t end = min_u64((task + 1) * COPIES_PER_TASK, work->count);
    for (size_t i = task * COPIES_PER_TASK; i < end; i++)
        memcpy(work->copies[i].to, work->copies[i].from, work->copies[i].size);
}

void copy_bytes_cpu(queue *q, const byte_copy *copies, size_t count) {
    if (!queue_failed(q))
        pool_for(q->pool, (count + COPIES_PER_TASK - 1) / COPIES_PER_TASK, copy_some,
                 &(copy_work){copies, count});
}

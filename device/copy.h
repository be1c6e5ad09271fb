/* The stage that moves many ranges of bytes within back-end memory. */
#ifndef DEVICE_COPY_H
#define DEVICE_COPY_H

#include "base/list.h"
#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

enum { LONGEST_COPY = 16 << 10 };

typedef LIST_OF(byte_copy) copy_list;

/* Cuts a range into pieces that threads and warps can share, and gives the end of those. There must
 * be room at `next` for size / LONGEST_COPY + 1. */
static inline byte_copy *cut_into_copies(byte_copy *next, uint8_t *to, const uint8_t *from,
                                         uint64_t size) {
    for (uint64_t done = 0; done < size; done += LONGEST_COPY) {
        const byte_copy piece = {from + done, to + done,
                                 (uint32_t)min_u64(size - done, LONGEST_COPY)};
        *next++ = piece;
    }
    return next;
}

/* Adds the pieces of a range. False if memory runs out. */
bool copy_list_add(copy_list *copies, void *to, const void *from, uint64_t size);

typedef void copy_stage(queue *q, const byte_copy *copies, size_t count);

copy_stage copy_bytes_cpu, copy_bytes_cuda;

END_C_DECLARATIONS
#endif

/* The stage that moves many ranges of bytes within back-end memory. */
#ifndef DEVICE_COPY_H
#define DEVICE_COPY_H

#include "base/list.h"
#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

enum { LONGEST_COPY = 16 << 10 };

typedef LIST_OF(byte_copy) copy_list;

/* Cuts a long range into pieces that threads and warps can share. False if memory runs out. */
bool copy_list_add(copy_list *copies, void *to, const void *from, uint64_t size);

typedef void copy_stage(queue *q, const byte_copy *copies, size_t count);

copy_stage copy_bytes_cpu, copy_bytes_cuda;

END_C_DECLARATIONS
#endif

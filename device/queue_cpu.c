/* The CPU's queue. Stages run on the pool before they return, so there is nothing to order. */
#include <stdlib.h>

#include "device/queue.h"

static void *stage(queue *q, uint64_t size, void **visible_at) {
    *visible_at = queue_take(q, size);
    return *visible_at;
}

static bool reaches(queue *q, const void *host, size_t size) {
    (void)q, (void)host, (void)size;
    return true;
}

static void upload(queue *q, const transfer *rows) {
    (void)q;
    for (size_t y = 0; y < rows->rows; y++)
        memcpy(rows->backend + y * rows->row_bytes, rows->host + y * rows->host_pitch,
               rows->row_bytes);
}

static void download(queue *q, const transfer *rows) {
    (void)q;
    for (size_t y = 0; y < rows->rows; y++)
        memcpy(rows->host + y * rows->host_pitch, rows->backend + y * rows->row_bytes,
               rows->row_bytes);
}

static void clear(queue *q, void *backend, size_t size) {
    (void)q;
    memset(backend, 0, size);
}

static bool bind_thread(queue *q, diagnosis *why) {
    (void)q, (void)why;
    return true;
}

static void clear_margin(queue *q, void *backend) { clear(q, backend, QUEUE_MARGIN); }
static void nothing_to_do(queue *q) { (void)q; }
static void reset(queue *q, bool release) { (void)q, (void)release; }
static void await_caller(queue *q, void *mark) { (void)q, (void)mark; }
static void destroy(queue *q) { free(q); }

static const queue_ops cpu_ops = {.stage = stage,
                                  .reaches = reaches,
                                  .upload = upload,
                                  .download = download,
                                  .download_results = download,
                                  .clear = clear,
                                  .clear_margin = clear_margin,
                                  .wait = nothing_to_do,
                                  .reset = reset,
                                  .destroy = destroy,
                                  .await_caller = await_caller,
                                  .mark_pixels_done = nothing_to_do,
                                  .bind_thread = bind_thread};

queue *cpu_queue_create(const queue_setup *setup, diagnosis *why) {
    queue *q = calloc(1, sizeof *q);
    if (!q) {
        (void)fail_memory(why);
        return NULL;
    }
    queue_init(q, &cpu_ops, setup);
    q->backend = GPUJ2K_CPU;
    q->shares_host_memory = true;
    return q;
}

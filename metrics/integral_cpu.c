/* The three phases on the CPU, where a block is a strip of whole rows for one thread. Each strip's
 * sums wait in its own last row of the table. */
#include "metrics/integral.h"

enum { SMALLEST_STRIP = 1 << 16 };

typedef struct {
    const integral_job *job;
    uint32_t rows, count;
} strips;

static uint64_t *table_row(const integral_job *job, uint32_t y) {
    return job->table + (uint64_t)y * job->grid.width;
}

/* Makes `to` the running sums of a row of samples plus `above`, which may be `to`. */
SHARED_INLINE void add_row_as(uint32_t type, const integral_job *job, uint32_t y,
                              const uint64_t *above, uint64_t *to) {
    pixel_channel channel = job->channel;
    channel.type = (uint8_t)type;
    uint64_t sum = 0;
    for (uint32_t x = 0, width = job->grid.width; x < width; x++) {
        sum += (uint64_t)sample_value(&channel, x, y);
        to[x] = above[x] + sum;
    }
}

static void add_row(const integral_job *job, uint32_t y, const uint64_t *above, uint64_t *to) {
    if (job->channel.type == GPUJ2K_U8)
        add_row_as(GPUJ2K_U8, job, y, above, to);
    else if (job->channel.type == GPUJ2K_U16)
        add_row_as(GPUJ2K_U16, job, y, above, to);
    else
        add_row_as(job->channel.type, job, y, above, to);
}

static void reduce_strip(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const strips *all = context;
    const uint32_t top = (uint32_t)index * all->rows;
    uint64_t *last = table_row(all->job, top + all->rows - 1);
    memset(last, 0, all->job->grid.width * sizeof *last);
    for (uint32_t y = top; y < top + all->rows; y++)
        add_row(all->job, y, last, last);
}

static void scan_between_strips(const strips *all) {
    for (uint32_t index = 2; index < all->count; index++) {
        const uint64_t *above = table_row(all->job, (index - 1) * all->rows - 1);
        uint64_t *last = table_row(all->job, index * all->rows - 1);
        for (uint32_t x = 0; x < all->job->grid.width; x++)
            last[x] += above[x];
    }
}

static void scan_strip(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const strips *all = context;
    const uint32_t top = (uint32_t)index * all->rows;
    const uint32_t end = index + 1 < all->count ? top + all->rows - 1 : all->job->grid.height;
    if (!top && end)
        memset(all->job->table, 0, all->job->grid.width * sizeof(uint64_t));
    for (uint32_t y = top; y < end; y++)
        add_row(all->job, y, table_row(all->job, y ? y - 1 : 0), table_row(all->job, y));
}

void integral_on_host(const integral_job *job, thread_pool *pool) {
    const uint32_t rows = max_u32(ceil_divide(job->grid.height, pool_threads(pool)),
                                  ceil_divide(SMALLEST_STRIP, job->grid.width));
    strips all = {job, rows, ceil_divide(job->grid.height, rows)};
    pool_for(pool, all.count - 1, reduce_strip, &all);
    scan_between_strips(&all);
    pool_for(pool, all.count, scan_strip, &all);
}

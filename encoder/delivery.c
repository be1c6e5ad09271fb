#include "encoder/delivery.h"

#include "device/gather.h"
#include "encoder/stages.h"

enum { RETAINED_BYTES_AT_ONCE = 8 << 20, SMALL_DELIVERY = DIRECT_UPLOAD_BYTES };

typedef struct {
    queue *q;
    delivery *deliveries;
} delivery_work;

static bool is_on_host(const queue *q, const delivery *d) {
    return d->is_from_host || q->shares_host_memory;
}

/* The size of a delivery that is small enough to share a download, and otherwise 0. */
static uint64_t shared_size(const queue *q, const delivery *d) {
    if (!d->file || is_on_host(q, d))
        return 0;
    uint64_t size = 0;
    for (size_t i = 0; i < d->count && size < SMALL_DELIVERY; i++)
        size += d->pieces[i].size;
    return size < SMALL_DELIVERY ? size : 0;
}

/* Places the small deliveries back to back. */
static transfer place_small_ones(queue *q, delivery *deliveries, size_t count) {
    uint64_t total = 0;
    for (delivery *d = deliveries; d < deliveries + count; d++)
        total += d->shared_size = shared_size(q, d);
    if (!total)
        return (transfer){0};
    const transfer all = {queue_take_transfer(q, total), queue_take(q, total), total, total, 1};
    uint64_t done = 0;
    for (delivery *d = deliveries; all.host && all.backend && d < deliveries + count; d++)
        if (d->shared_size) {
            d->gathered = all.backend + done;
            d->arrived = all.host + done;
            done += d->shared_size;
        }
    return all;
}

/* False if memory runs out. Most pieces are short, so it makes room once for all. */
static bool list_copies(delivery *d, const uint8_t *headers, bool is_direct) {
    if (!list_reserve(&d->copies, d->count + d->size / LONGEST_COPY))
        return false;
    const coded_block *blocks = d->file->group.blocks;
    uint8_t *start = is_direct ? d->sink->data : d->gathered;
    byte_copy *next = d->copies.items;
    uint64_t done = 0;
    for (const file_piece *piece = d->pieces, *end = piece + d->count; piece < end; piece++) {
        const uint8_t *from =
            (piece->block == HEADER_PIECE ? headers : blocks[piece->block].data) + piece->start;
        uint8_t *to = start + (is_direct ? piece->offset : done);
        next = cut_into_copies(next, to, from, piece->size);
        done += piece->size;
    }
    d->copies.count = (size_t)(next - d->copies.items);
    return true;
}

static void list_gathering(void *context, size_t index, uint32_t worker) {
    (void)worker;
    queue *q = ((delivery_work *)context)->q;
    delivery *d = &((delivery_work *)context)->deliveries[index];
    if (!d->file)
        return;
    const byte_list *own = &d->file->layout.headers.bytes;
    bool has_headers = false;
    uint64_t size = 0;
    for (size_t i = 0; i < d->count; i++) {
        size += d->pieces[i].size;
        has_headers |= d->pieces[i].block == HEADER_PIECE;
    }
    d->size += size;
    const bool on_host = is_on_host(q, d), is_direct = on_host && d->sink->data;
    const uint8_t *headers =
        on_host || !has_headers ? own->items : queue_publish(q, own->items, own->count);
    if (!is_direct && !d->shared_size)
        d->gathered = on_host                    ? queue_take_host(q, d->size)
                      : d->size <= d->spare.size ? d->spare.data
                                                 : queue_take(q, d->size);
    if (queue_failed(q) || !list_copies(d, headers, is_direct))
        queue_fail_memory(q);
}

/* How many pieces from the first on follow each other in the file, and their size. */
static size_t run_of_pieces(const file_piece *pieces, size_t count, uint64_t *size) {
    size_t run = 0;
    uint64_t sum = 0;
    for (; run < count && pieces[run].offset == pieces[0].offset + sum; run++)
        sum += pieces[run].size;
    *size = sum;
    return run;
}

static void download(queue *q, delivery *d) {
    d->copies.count = 0;
    if (d->shared_size)
        return;
    d->arrived = d->gathered;
    if (!d->gathered || !d->size || is_on_host(q, d))
        return;
    uint64_t size;
    uint8_t *to = d->sink->data ? (uint8_t *)d->sink->data + d->pieces[0].offset : NULL;
    if (to && run_of_pieces(d->pieces, d->count, &size) == d->count &&
        q->ops->reaches(q, to, size)) {
        q->ops->download(q, &(transfer){to, d->gathered, size, size, 1});
        d->arrived = NULL;
    } else {
        d->arrived = queue_fetch(q, d->gathered, d->size);
    }
}

/* A long copy is only listed, for the threads to share. */
static void write_range(delivery *d, uint64_t offset, const uint8_t *bytes, uint64_t size) {
    uint8_t *data = d->sink->data;
    if (!data || size < SMALL_DELIVERY)
        (void)sink_write(d->sink, offset, bytes, size, &d->file->why);
    else if (!copy_list_add(&d->copies, data + offset, bytes, size))
        (void)fail_memory(&d->file->why);
}

static void hand_over(void *context, size_t index, uint32_t worker) {
    (void)worker;
    delivery *d = &((delivery_work *)context)->deliveries[index];
    const uint8_t *bytes = d->arrived;
    uint64_t size;
    for (size_t i = 0; bytes && i < d->count && !failed(&d->file->why); bytes += size) {
        const uint64_t offset = d->pieces[i].offset;
        i += run_of_pieces(d->pieces + i, d->count - i, &size);
        write_range(d, offset, bytes, size);
    }
}

static item_span copies_of(const void *record) {
    const delivery *d = record;
    return (item_span){d->copies.items, d->copies.count};
}

void deliver(queue *q, delivery *deliveries, size_t count) {
    delivery_work work = {q, deliveries};
    const transfer small_ones = place_small_ones(q, deliveries, count);
    pool_for(q->pool, count, list_gathering, &work);
    copy_stage *gather = deliveries[0].is_from_host ? copy_bytes_cpu : encode_stages_of(q)->copy;
    RUN_GATHERED(q, gather, byte_copy, RECORDS(deliveries, count), copies_of);
    if (small_ones.rows)
        q->ops->download(q, &small_ones);
    for (size_t i = 0; i < count; i++)
        download(q, &deliveries[i]);
    bool has_staged_bytes = false;
    for (size_t i = 0; i < count; i++)
        has_staged_bytes |= deliveries[i].arrived != NULL;
    if (queue_wait(q) && has_staged_bytes) {
        pool_for(q->pool, count, hand_over, &work);
        RUN_GATHERED(q, copy_bytes_cpu, byte_copy, RECORDS(deliveries, count), copies_of);
    }
    for (size_t i = 0; i < count; i++)
        list_free(&deliveries[i].copies);
}

void deliver_retained(queue *q, output_file *file, const file_piece *pieces, size_t count) {
    while (count && !failed(&file->why) && !queue_failed(q)) {
        delivery some = {.file = file, .sink = file->sink, .pieces = pieces, .is_from_host = true};
        for (uint64_t size = 0; some.count < count && size < RETAINED_BYTES_AT_ONCE; some.count++)
            size += pieces[some.count].size;
        deliver(q, &some, 1);
        queue_next_strip(q, false);
        pieces += some.count;
        count -= some.count;
    }
}

#include "encoder/delivery.h"

#include <inttypes.h>

#include "device/gather.h"
#include "encoder/stages.h"

enum { RETAINED_BYTES_AT_ONCE = 8 << 20 };

typedef struct {
    queue *q;
    delivery *deliveries;
} delivery_work;

static bool is_on_host(const queue *q, const delivery *d) {
    return d->is_from_host || q->shares_host_memory;
}

static void list_gathering(void *context, size_t index, uint32_t worker) {
    (void)worker;
    queue *q = ((delivery_work *)context)->q;
    delivery *d = &((delivery_work *)context)->deliveries[index];
    if (!d->file)
        return;
    const byte_list *own = &d->file->layout.headers.bytes;
    bool has_headers = false;
    for (size_t i = 0; i < d->count; i++) {
        d->size += d->pieces[i].size;
        has_headers |= d->pieces[i].block == HEADER_PIECE;
    }
    const bool on_host = is_on_host(q, d), is_direct = on_host && d->sink->data;
    const uint8_t *headers =
        on_host || !has_headers ? own->items : queue_publish(q, own->items, own->count);
    if (!is_direct)
        d->gathered = (on_host ? queue_take_host : queue_take)(q, d->size);
    bool has_room = !queue_failed(q) && list_reserve(&d->copies, d->count);
    uint64_t done = 0;
    for (const file_piece *piece = d->pieces; has_room && piece < d->pieces + d->count; piece++) {
        const uint8_t *from =
            piece->block == HEADER_PIECE ? headers : d->file->group.blocks[piece->block].data;
        uint8_t *to = is_direct ? (uint8_t *)d->sink->data + piece->offset : d->gathered + done;
        has_room = copy_list_add(&d->copies, to, from + piece->start, piece->size);
        done += piece->size;
    }
    if (!has_room)
        queue_fail_memory(q);
}

/* How many pieces from the first on follow each other in the file, and their size. */
static size_t run_of_pieces(const file_piece *pieces, size_t count, uint64_t *size) {
    size_t run = 0;
    for (*size = 0; run < count && pieces[run].offset == pieces[0].offset + *size; run++)
        *size += pieces[run].size;
    return run;
}

static void download(queue *q, delivery *d) {
    d->copies.count = 0;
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

static void hand_over(void *context, size_t index, uint32_t worker) {
    (void)worker;
    delivery *d = &((delivery_work *)context)->deliveries[index];
    const uint8_t *bytes = d->arrived;
    uint64_t size;
    for (size_t i = 0; bytes && i < d->count && !failed(&d->file->why); bytes += size) {
        const uint64_t offset = d->pieces[i].offset;
        i += run_of_pieces(d->pieces + i, d->count - i, &size);
        if (d->sink->data &&
            !copy_list_add(&d->copies, (uint8_t *)d->sink->data + offset, bytes, size))
            (void)fail_memory(&d->file->why);
        else if (!d->sink->data && size && d->sink->write_at(d->sink->user, offset, bytes, size))
            record_error(&d->file->why, GPUJ2K_E_IO,
                         "writing %" PRIu64 " bytes of the output at byte %" PRIu64 " failed", size,
                         offset);
    }
}

static item_span copies_of(const void *record) {
    const delivery *d = record;
    return (item_span){d->copies.items, d->copies.count};
}

void deliver(queue *q, delivery *deliveries, size_t count) {
    delivery_work work = {q, deliveries};
    pool_for(q->pool, count, list_gathering, &work);
    copy_stage *gather = deliveries[0].is_from_host ? copy_bytes_cpu : encode_stages_of(q)->copy;
    RUN_GATHERED(q, gather, byte_copy, RECORDS(deliveries, count), copies_of);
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

#include "device/queue.h"

#include "base/copy.h"
#include "base/cpu.h"

/* From here on, pageable bytes are copied by several threads and get a transfer of their own. */
enum { LARGE_UPLOAD_BYTES = 1 << 20 };

void queue_init(queue *q, const queue_ops *ops, const queue_setup *setup) {
    q->ops = ops;
    q->pool = setup->pool;
    q->cpu_level = cpu_level_for(setup->cpu_level);
    q->company = 1;
    pthread_mutex_init(&q->lock, NULL);
    q->working = q->transfers = q->records = q->lasting = q->lasting_records =
        (arena){.supplier = &pages_supplier, .budget = setup->host_budget};
}

void queue_destroy(queue *q) {
    if (!q)
        return;
    queue_release(q);
    pthread_mutex_destroy(&q->lock);
    q->ops->destroy(q);
}

static void *take(queue *q, arena *from, uint64_t size) {
    pthread_mutex_lock(&q->lock);
    const bool is_ready =
        !failed(&q->fault) && (arena_has_room(from, size) || q->ops->bind_thread(q, &q->fault));
    void *piece = is_ready ? arena_take(from, size, &q->fault) : NULL;
    pthread_mutex_unlock(&q->lock);
    return piece;
}

void *queue_take(queue *q, uint64_t size) { return take(q, &q->working, size); }
void *queue_take_transfer(queue *q, uint64_t size) { return take(q, &q->transfers, size); }
void *queue_take_host(queue *q, uint64_t size) { return take(q, &q->records, size); }

void *queue_take_lasting(queue *q, uint64_t size) { return take(q, &q->lasting, size); }

void *queue_take_lasting_host(queue *q, uint64_t size) {
    void *piece = take(q, &q->lasting_records, size);
    return piece ? memset(piece, 0, size) : NULL;
}

void *queue_take_cleared(queue *q, uint64_t size) {
    void *piece = queue_take(q, size);
    if (piece)
        q->ops->clear(q, piece, size);
    return piece;
}

void *queue_stage(queue *q, uint64_t size, void **visible_at) {
    *visible_at = NULL;
    return q->ops->stage(q, size, visible_at);
}

/* The margins' values mean nothing, but compute-sanitizer wants them written. */
uint8_t *queue_take_padded(queue *q, uint64_t size) {
    uint8_t *padded = queue_take(q, size + (uint64_t)2 * QUEUE_MARGIN);
    if (!padded)
        return NULL;
    q->ops->clear_margin(q, padded);
    q->ops->clear_margin(q, padded + QUEUE_MARGIN + size);
    return padded + QUEUE_MARGIN;
}

static const void *upload_directly(queue *q, const void *host, uint64_t size) {
    uint8_t *bytes = queue_take_padded(q, size);
    if (bytes)
        q->ops->upload(q, &(transfer){(uint8_t *)host, bytes, size, size, 1});
    return bytes;
}

static const void *upload_copy(queue *q, const void *host, uint64_t size) {
    void *copy = queue_take_transfer(q, size);
    if (!copy)
        return NULL;
    copy_for_bus(q->pool, copy, host, size);
    return upload_directly(q, copy, size);
}

const void *queue_publish(queue *q, const void *host, uint64_t size) {
    if (q->shares_host_memory)
        return host;
    if (size >= DIRECT_UPLOAD_BYTES && q->ops->reaches(q, host, size))
        return upload_directly(q, host, size);
    if (size >= LARGE_UPLOAD_BYTES)
        return upload_copy(q, host, size);
    void *visible_at;
    void *staged = queue_stage(q, size, &visible_at);
    if (staged && size)
        memcpy(staged, host, size);
    return visible_at;
}

static const void *fetch(queue *q, const void *backend, uint64_t size,
                         void (*download)(queue *, const transfer *)) {
    if (q->shares_host_memory)
        return backend;
    uint8_t *host = queue_take_transfer(q, size);
    if (host)
        download(q, &(transfer){host, (uint8_t *)backend, size, size, 1});
    return host;
}

const void *queue_fetch(queue *q, const void *backend, uint64_t size) {
    return fetch(q, backend, size, q->ops->download);
}

const void *queue_fetch_results(queue *q, const void *backend, uint64_t size) {
    return fetch(q, backend, size, q->ops->download_results);
}

bool queue_failed(queue *q) {
    pthread_mutex_lock(&q->lock);
    const bool has_failed = failed(&q->fault);
    pthread_mutex_unlock(&q->lock);
    return has_failed;
}

void queue_fail(queue *q, const diagnosis *why) {
    pthread_mutex_lock(&q->lock);
    diagnosis_merge(&q->fault, why);
    pthread_mutex_unlock(&q->lock);
}

void queue_fail_memory(queue *q) {
    diagnosis why = {0};
    (void)fail_memory(&why);
    queue_fail(q, &why);
}

void queue_adopt_shortage(queue *q, const diagnosis *why) {
    if (lacks_memory(why))
        queue_fail(q, why);
}

bool queue_wait(queue *q) {
    q->ops->wait(q);
    return !queue_failed(q);
}

static void change_arenas(queue *q, void (*change)(arena *), bool keep_lasting, bool release) {
    q->ops->wait(q);
    q->ops->reset(q, release);
    arena *arenas[] = {&q->working, &q->transfers, &q->records, &q->lasting, &q->lasting_records};
    for (size_t i = 0; i < COUNT_OF(arenas) - (keep_lasting ? 2 : 0); i++)
        change(arenas[i]);
}

static void forget_memory(queue *q, bool keep_lasting, bool release) {
    change_arenas(q, release ? arena_release : arena_reset, keep_lasting, release);
}

void queue_hold(queue *q) { change_arenas(q, arena_hold, false, false); }

void queue_let_go(queue *q) { change_arenas(q, arena_let_go, false, false); }

void queue_next_strip(queue *q, bool keep_lasting) { forget_memory(q, keep_lasting, false); }

void queue_release(queue *q) { forget_memory(q, false, true); }

diagnosis queue_take_fault(queue *q) {
    pthread_mutex_lock(&q->lock);
    const diagnosis fault = q->fault;
    q->fault = (diagnosis){0};
    pthread_mutex_unlock(&q->lock);
    return fault;
}

diagnosis queue_reset(queue *q, bool release) {
    forget_memory(q, false, release);
    return queue_take_fault(q);
}

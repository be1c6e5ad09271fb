/* Buffers of any size are cut from *slabs*, one after the other. Files end in about the order in
 * which they start, so a slab only counts its buffers, and is empty again when the last comes back.
 * Each buffer follows a header that names its slab. */
#include "imageio/files/recycler.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { HEADER_BYTES = 64, HUGE_PAGE = 2 << 20, SMALLEST_SLAB = 8 << 20 };
/* Clearing a huge page takes as long as coding a small file, so the first few get no slab. */
enum { UNRECYCLED_BYTES = 4 << 20 };

typedef struct slab {
    recycler *owner;
    uint8_t *base;
    size_t size, used, buffers;
    bool is_pinned;
    LIST_ENTRY(slab) link;
} slab;

struct recycler {
    gpuj2k_codec *_Atomic codec; /* NULL until it pins */
    pthread_mutex_t lock;        /* guards all that follows, and the slabs' counts */
    slab *open;                  /* the one that small buffers are cut from */
    LIST_HEAD(, slab) empty;     /* the last to come back is first, and may still be in a cache */
    uint64_t held, limit, requested;
};

static size_t round_up_to(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static void free_slab(slab *old) {
    if (old->is_pinned)
        (void)gpuj2k_codec_unpin(old->owner->codec, old->base);
    old->owner->held -= old->size;
    free(old->base);
    free(old);
}

static bool free_an_empty_slab(recycler *buffers) {
    slab *old = LIST_FIRST(&buffers->empty);
    if (!old)
        return false;
    LIST_REMOVE(old, link);
    free_slab(old);
    return true;
}

static slab *take_best_empty(recycler *buffers, size_t size) {
    slab *best = NULL;
    for (slab *each = LIST_FIRST(&buffers->empty); each; each = LIST_NEXT(each, link))
        if (each->size >= size && (!best || each->size < best->size))
            best = each;
    if (best)
        LIST_REMOVE(best, link);
    return best;
}

/* A little is added, so that the slab will also hold the next file's buffer. */
static slab *make_slab(recycler *buffers, size_t needed) {
    const size_t size =
        needed < SMALLEST_SLAB ? SMALLEST_SLAB : round_up_to(needed + needed / 16, HUGE_PAGE);
    if (buffers->requested < UNRECYCLED_BYTES)
        return NULL;
    while (buffers->held + size > buffers->limit)
        if (size > buffers->limit || !free_an_empty_slab(buffers))
            return NULL;
    slab *made = malloc(sizeof *made);
    uint8_t *base = made ? allocate_samples(size, &(remarks){0}) : NULL;
    if (!base) {
        free(made);
        return NULL;
    }
    *made = (slab){.owner = buffers, .base = base, .size = size};
    buffers->held += size;
    return made;
}

static void let_go(slab *held) {
    if (--held->buffers)
        return;
    held->used = 0;
    LIST_INSERT_HEAD(&held->owner->empty, held, link);
}

static void *behind_header(uint8_t *start, slab *from) {
    *(slab **)start = from;
    return start + HEADER_BYTES;
}

static uint8_t *cut(slab *from, size_t size) {
    from->buffers++;
    from->used += size;
    return from->base + from->used - size;
}

static size_t room_in(const slab *any) { return any ? any->size - any->used : 0; }

/* The open slab counts as holding one buffer more. */
static void open_if_roomier(recycler *buffers, slab *other) {
    if (room_in(other) <= room_in(buffers->open))
        return;
    if (buffers->open)
        let_go(buffers->open);
    buffers->open = other;
    other->buffers++;
}

static void pin(slab *fresh) {
    gpuj2k_codec *codec = fresh->owner->codec;
    if (codec && !fresh->is_pinned)
        fresh->is_pinned = gpuj2k_codec_pin(codec, fresh->base, fresh->size) == GPUJ2K_OK;
}

void *recycler_try(recycler *buffers, size_t size) {
    if (!buffers || size > PTRDIFF_MAX / 2)
        return NULL;
    const size_t needed = HEADER_BYTES + round_up_to(size, HEADER_BYTES);
    pthread_mutex_lock(&buffers->lock);
    buffers->requested += needed;
    slab *from = buffers->open;
    if (room_in(from) < needed) {
        from = take_best_empty(buffers, needed);
        from = from ? from : make_slab(buffers, needed);
        pthread_mutex_unlock(&buffers->lock);
        if (!from)
            return NULL;
        pin(from); /* which is slow, and no other thread has this slab yet */
        pthread_mutex_lock(&buffers->lock);
    }
    uint8_t *start = cut(from, needed);
    open_if_roomier(buffers, from);
    pthread_mutex_unlock(&buffers->lock);
    return behind_header(start, from);
}

void *recycler_take(recycler *buffers, size_t size, remarks *notes) {
    void *recycled = recycler_try(buffers, size);
    if (recycled)
        return recycled;
    uint8_t *start = allocate_samples(size < PTRDIFF_MAX ? HEADER_BYTES + size : size, notes);
    return start ? behind_header(start, NULL) : NULL;
}

void recycler_give_back(void *buffer) {
    uint8_t *start = buffer ? (uint8_t *)buffer - HEADER_BYTES : NULL;
    slab *from = start ? *(slab **)start : NULL;
    if (!from) {
        free(start);
        return;
    }
    pthread_mutex_t *lock = &from->owner->lock;
    pthread_mutex_lock(lock);
    let_go(from);
    pthread_mutex_unlock(lock);
}

recycler *recycler_create(void) {
    recycler *buffers = malloc(sizeof *buffers);
    if (buffers)
        *buffers = (recycler){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    return buffers;
}

void recycler_destroy(recycler *buffers) {
    if (!buffers)
        return;
    if (buffers->open)
        let_go(buffers->open);
    while (free_an_empty_slab(buffers)) {
    }
    free(buffers);
}

void recycler_set_limit(recycler *buffers, uint64_t bytes) {
    if (!buffers)
        return;
    pthread_mutex_lock(&buffers->lock);
    buffers->limit = bytes;
    pthread_mutex_unlock(&buffers->lock);
}

void recycler_start_pinning(recycler *buffers, gpuj2k_codec *codec) {
    if (buffers)
        buffers->codec = codec;
}

bool recycler_is_pinning(const recycler *buffers) { return buffers && buffers->codec; }

/* One core takes as long to copy a large tile as a GPU takes to decode it, so a few share that. */
#include "openjp2/decode/packing.h"

#include <openjpeg.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

/* A thread pays for its start from about this many bytes, and more than four share one memory bus.
 */
enum { LEAST_SHARE_BYTES = 4 << 20, MOST_SHARES = 4 };

typedef struct {
    uint8_t *to;
    const decoding *from;
    size_t start, end; /* in the tile data */
    pthread_t thread;
    bool has_thread;
} share;

static void *copy_share(void *argument) {
    const share *own = argument;
    const gpuj2k_plane *plane = own->from->planes;
    for (size_t offset = 0; offset < own->end; offset += plane++->size) {
        const size_t start = LARGER(own->start, offset),
                     end = SMALLER(own->end, offset + plane->size);
        if (start < end)
            memcpy(own->to + start, (const uint8_t *)plane->data + (start - offset), end - start);
    }
    return NULL;
}

/* The client's signals must not come to it. */
static void start_share(share *own) {
    sigset_t all, callers;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    own->has_thread = pthread_create(&own->thread, NULL, copy_share, own) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static size_t count_shares(size_t size, uint32_t allowed_threads) {
    const size_t worthwhile = SMALLER(size / LEAST_SHARE_BYTES, MOST_SHARES);
    if (worthwhile < 2)
        return 1;
    const size_t threads = allowed_threads ? allowed_threads : (size_t)opj_get_num_cpus();
    return SMALLER(worthwhile, threads);
}

void pack_planes(uint8_t *to, const decoding *from) {
    size_t size = 0;
    for (uint32_t c = 0; c < from->count; c++)
        size += from->planes[c].size;
    const size_t count = count_shares(size, from->work.threads);
    share shares[MOST_SHARES];
    for (size_t i = 0; i < count; i++) {
        shares[i] = (share){.from = from, .start = size * i / count, .end = size * (i + 1) / count};
        shares[i].to = to;
        if (i)
            start_share(&shares[i]);
    }
    for (share *each = shares; each < shares + count; each++)
        if (each->has_thread)
            (void)pthread_join(each->thread, NULL);
        else
            (void)copy_share(each);
}

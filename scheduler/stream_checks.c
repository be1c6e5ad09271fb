#include "scheduler/stream_checks.h"

/* cudaStreamPerThread, which is another stream on each thread. */
static const uintptr_t PER_THREAD_STREAM = 2;

void stream_checks_init(stream_checks *checks) {
    *checks = (stream_checks){0};
    pthread_mutex_init(&checks->lock, NULL);
    pthread_cond_init(&checks->answered, NULL);
}

void stream_checks_destroy(stream_checks *checks) {
    pthread_cond_destroy(&checks->answered);
    pthread_mutex_destroy(&checks->lock);
}

static bool is_asking(const stream_checks *checks) { return checks->questions > checks->answers; }

/* A busy stream needs a mark for each caller, so those are not made to wait for each other. */
stream_check stream_check_join(stream_checks *checks, void *stream) {
    if ((uintptr_t)stream == PER_THREAD_STREAM)
        return STREAM_ASK_FOR_SELF;
    pthread_mutex_lock(&checks->lock);
    const uint64_t too_early = checks->questions;
    while (checks->stream == stream && is_asking(checks) && checks->answers <= too_early)
        pthread_cond_wait(&checks->answered, &checks->lock);
    stream_check next = STREAM_ASK_FOR_SELF;
    if (checks->stream == stream && checks->answers > too_early) {
        next = checks->was_idle ? STREAM_WAS_IDLE : STREAM_ASK_FOR_SELF;
    } else if (!is_asking(checks)) {
        next = STREAM_ASK_FOR_ALL;
        checks->was_idle &= checks->stream == stream;
        checks->stream = stream;
        checks->questions++;
    }
    pthread_mutex_unlock(&checks->lock);
    return next;
}

void stream_check_answer(stream_checks *checks, bool is_idle) {
    pthread_mutex_lock(&checks->lock);
    checks->was_idle = is_idle;
    checks->answers++;
    pthread_mutex_unlock(&checks->lock);
    pthread_cond_broadcast(&checks->answered);
}

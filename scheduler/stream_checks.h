/* Callers who share a CUDA stream also share the question whether it is idle.
 *
 * Every job with device pixels must ask that. The callers of one chunk come back in a burst, and
 * would queue for a lock in the driver, each waking the next. So one asks while the others wait,
 * and an answer serves all who came before the question was put. */
#ifndef SCHEDULER_STREAM_CHECKS_H
#define SCHEDULER_STREAM_CHECKS_H

#include <pthread.h>

#include "base/portable.h"

typedef struct {
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t answered;
    void *stream; /* of the latest question */
    uint64_t questions, answers;
    bool was_idle; /* the latest answer, if it is about that stream */
} stream_checks;

typedef enum {
    STREAM_WAS_IDLE,    /* at some moment since the call began */
    STREAM_ASK_FOR_ALL, /* and then call stream_check_answer */
    STREAM_ASK_FOR_SELF
} stream_check;

void stream_checks_init(stream_checks *checks);
void stream_checks_destroy(stream_checks *checks);
stream_check stream_check_join(stream_checks *checks, void *stream);
void stream_check_answer(stream_checks *checks, bool is_idle);

#endif

#include "python/native/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_HELPERS = 7 }; /* each takes tens of microseconds to start, and the loops are short */

typedef struct {
    void (*step)(void *user, size_t index);
    void *user;
    size_t count;
    atomic_size_t next;
} shared_loop;

static void *take_steps(void *argument) {
    shared_loop *loop = argument;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->step(loop->user, index);
    return NULL;
}

void run_in_parallel(void (*step)(void *user, size_t index), void *user, size_t count,
                     size_t threads) {
    shared_loop loop = {step, user, count, 0};
    pthread_t helpers[MOST_HELPERS];
    size_t started = 0;
    while (started + 1 < threads && started < MOST_HELPERS && atomic_load(&loop.next) < count &&
           pthread_create(&helpers[started], NULL, take_steps, &loop) == 0)
        started++;
    take_steps(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
}

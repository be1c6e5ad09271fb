#include "scheduler/clock.h"

#include <time.h>

uint64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_after(int32_t timeout_ms) {
    if (timeout_ms <= 0)
        return timeout_ms ? NEVER : 0;
    return clock_now() + (uint64_t)timeout_ms * MILLISECOND;
}

void clock_init_condition(pthread_cond_t *condition) {
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &steady);
    pthread_condattr_destroy(&steady);
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t until) {
    if (until == NEVER)
        return pthread_cond_wait(condition, lock) == 0;
    const struct timespec time = {(time_t)(until / SECOND), (int64_t)(until % SECOND)};
    return until && pthread_cond_timedwait(condition, lock, &time) == 0;
}

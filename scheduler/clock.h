/* Time in nanoseconds, by a clock that is never set back. */
#ifndef SCHEDULER_CLOCK_H
#define SCHEDULER_CLOCK_H

#include <pthread.h>

#include "base/portable.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

uint64_t clock_now(void);
/* The time at which a caller's timeout ends. A negative one never does. */
uint64_t clock_after(int32_t timeout_ms);
void clock_init_condition(pthread_cond_t *condition);
/* pthread_cond_wait for such a condition. False once the time has come. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t until);

#endif

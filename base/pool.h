/* A pool of threads that share out loops. Several threads may run loops on it at once. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <pthread.h>

#include "base/portable.h"

BEGIN_C_DECLARATIONS

typedef struct thread_pool thread_pool;

/* `worker` is below pool_threads, and no two calls of one loop run with the same value at once. */
typedef void pool_task(void *context, size_t index, uint32_t worker);

/* The caller of a loop counts as one of the threads; the others start when first needed. */
thread_pool *pool_create(uint32_t threads);
void pool_destroy(thread_pool *pool);
uint32_t pool_threads(const thread_pool *pool);
/* How many threads a loop would get now, with its caller. It is only a guide. */
uint32_t pool_free_threads(const thread_pool *pool);

/* Threads that have work of their own count against the pool's number meanwhile, so that fewer
 * helpers join in loops. */
void pool_occupy(thread_pool *pool);
/* A helper takes the thread's place in any loop that is open. If the thread may be back at once,
 * the last free place is kept for it. */
void pool_vacate(thread_pool *pool, bool may_return);

/* Calls the task for each index below `count` and returns when all are done. A NULL pool is the
 * calling thread alone. */
void pool_for(thread_pool *pool, size_t count, pool_task *task, void *context);

/* The same for many small tasks, of which a thread takes `run` in a row. Threads are kept to
 * distant stretches of the list: those that met in a fresh huge page would all wait for it to be
 * cleared. */
void pool_for_runs(thread_pool *pool, size_t count, size_t run, pool_task *task, void *context);

/* Starts a thread of the library's own, with default floating-point modes. It takes no signals but
 * those of its own faults, which would end the process unhandled if they were blocked. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

END_C_DECLARATIONS
#endif

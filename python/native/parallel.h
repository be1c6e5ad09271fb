/* A loop on several threads, which last only as long as it does. */
#ifndef PYTHON_NATIVE_PARALLEL_H
#define PYTHON_NATIVE_PARALLEL_H

#include <stddef.h>

/* Calls `step` for each index below `count`. The caller is one of the threads. */
void run_in_parallel(void (*step)(void *user, size_t index), void *user, size_t count,
                     size_t threads);

#endif

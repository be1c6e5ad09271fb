#ifndef BASE_COPY_H
#define BASE_COPY_H

#include "base/pool.h"

BEGIN_C_DECLARATIONS

/* memcpy for many bytes that no core will read again, shared out among the pool's threads. */
void copy_for_bus(thread_pool *pool, void *to, const void *from, size_t size);

END_C_DECLARATIONS
#endif

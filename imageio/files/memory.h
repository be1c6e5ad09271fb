/* Memory for samples, and for the many small things that describe them. */
#ifndef IMAGEIO_FILES_MEMORY_H
#define IMAGEIO_FILES_MEMORY_H

#include "imageio/files/remarks.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    uint8_t *data;
    size_t size;
} blob;

/* In huge pages when there is much of it. Give it back with free. */
void *allocate_samples(size_t size, remarks *notes);
/* Asked before a buffer is sized from a header. `what` is plural, and a limit of 0 is none. */
bool may_hold(const char *what, uint64_t size, uint64_t limit, remarks *notes);

typedef struct { /* allocations that are all freed together; starts as all zeros */
    struct pool_item *last;
} memory_pool;

void *pool_allocate(memory_pool *pool, size_t count, size_t size, remarks *notes); /* zeroed */
void *pool_copy(memory_pool *pool, const void *data, size_t size, remarks *notes); /* adds a NUL */
void pool_release(memory_pool *pool);

#ifdef __cplusplus
}
#endif
#endif

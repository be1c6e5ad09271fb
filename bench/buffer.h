/* Memory of any kind that only grows, since pinning it again for every row would be slow. */
#ifndef BENCH_BUFFER_H
#define BENCH_BUFFER_H

#include <stddef.h>
#include <stdint.h>

typedef enum { PAGEABLE, PINNED, DEVICE, MEMORY_KINDS } memory_kind;

typedef struct {
    uint8_t *data;
    size_t capacity;
    memory_kind kind;
} buffer;

/* The contents are lost when it grows. */
uint8_t *buffer_reserve(buffer *memory, memory_kind kind, size_t size);
void buffer_free(buffer *memory);
void clear_memory(memory_kind kind, void *data, size_t size);
/* One side is of this kind, and the other is host memory. */
void copy_memory(memory_kind kind, void *to, const void *from, size_t size);

#endif

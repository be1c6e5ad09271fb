/* Compressed bytes, in memory or behind a callback, seen through a small buffer. */
#ifndef CONTAINER_SOURCE_H
#define CONTAINER_SOURCE_H

#include "base/arena.h"
#include "base/list.h"

typedef struct {
    uint64_t start, end;
} byte_range;

/* The range must lie inside the source. */
bool source_read(const gpuj2k_source *source, uint64_t offset, void *to, size_t size,
                 diagnosis *why);
/* Bytes that live as long as the source and the arena: the source's own if it is in memory. */
const uint8_t *source_keep(const gpuj2k_source *source, uint64_t offset, uint64_t size,
                           arena *memory, diagnosis *why);

typedef struct { /* set `source` and zero the rest */
    const gpuj2k_source *source;
    byte_list buffer;
    uint64_t buffer_start;
} source_reader;

/* At least `size` bytes at `offset`, valid until the next call. They must lie before `end`, and
 * reading ahead stops there. `available`, unless NULL, receives how many there are. */
const uint8_t *reader_view(source_reader *reader, uint64_t offset, size_t size, uint64_t end,
                           uint64_t *available, diagnosis *why);
void reader_close(source_reader *reader);

#endif

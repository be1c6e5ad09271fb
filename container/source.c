#include "container/source.h"

enum { READ_AHEAD = 1024 };

bool source_read(const gpuj2k_source *source, uint64_t offset, void *to, size_t size,
                 diagnosis *why) {
    if (size && source->data)
        memcpy(to, (const uint8_t *)source->data + offset, size);
    else if (size && source->read_at(source->user, offset, to, size) != 0)
        return fail_at(why, GPUJ2K_E_IO, offset, "reading %zu bytes of the input failed", size);
    return true;
}

const uint8_t *source_keep(const gpuj2k_source *source, uint64_t offset, uint64_t size,
                           arena *memory, diagnosis *why) {
    if (source->data)
        return (const uint8_t *)source->data + offset;
    uint8_t *copy = arena_take(memory, size, why);
    return copy && source_read(source, offset, copy, size, why) ? copy : NULL;
}

static bool refill(source_reader *reader, uint64_t offset, size_t size, diagnosis *why) {
    reader->buffer.count = 0;
    if (!list_reserve(&reader->buffer, size))
        return fail_memory(why);
    if (!source_read(reader->source, offset, reader->buffer.items, size, why))
        return false;
    reader->buffer_start = offset;
    reader->buffer.count = size;
    return true;
}

const uint8_t *reader_view(source_reader *reader, uint64_t offset, size_t size, uint64_t end,
                           uint64_t *available, diagnosis *why) {
    const uint8_t *bytes = reader->source->data;
    uint64_t start = 0;
    if (!bytes) {
        const bool is_held = reader->buffer.items && offset >= reader->buffer_start &&
                             offset + size <= reader->buffer_start + reader->buffer.count;
        if (!is_held &&
            !refill(reader, offset, max_u64(size, min_u64(READ_AHEAD, end - offset)), why))
            return NULL;
        bytes = reader->buffer.items;
        start = reader->buffer_start;
        end = min_u64(end, start + reader->buffer.count);
    }
    if (available)
        *available = end - offset;
    return bytes + (offset - start);
}

void reader_close(source_reader *reader) { list_free(&reader->buffer); }

#include "openjp2/bytes.h"

#include <stdlib.h>
#include <string.h>

#include "openjp2/scratch.h"

enum { SMALLEST_CAPACITY = 256 };

const uint8_t signature_box[SIGNATURE_BYTES] = "\0\0\0\fjP  \r\n\x87\n";

/* A buffer that becomes large moves into scratch memory. From there on, realloc only remaps it. */
static uint8_t *move_to_larger(const byte_buffer *buffer, size_t *capacity) {
    if (*capacity < LARGE_SCRATCH_BYTES || buffer->capacity >= LARGE_SCRATCH_BYTES) {
        uint8_t *data = realloc(buffer->data, *capacity);
        if (data)
            prefer_huge_pages(data, *capacity);
        return data;
    }
    *capacity = scratch_size_for(*capacity);
    uint8_t *data = scratch_take(*capacity);
    if (data && buffer->data) {
        memcpy(data, buffer->data, buffer->size);
        free(buffer->data);
    }
    return data;
}

uint8_t *buffer_reserve(byte_buffer *buffer, size_t more) {
    if (!buffer->has_failed && more >= buffer->capacity - buffer->size) {
        size_t capacity = LARGER(buffer->size + more + SMALLEST_CAPACITY, 2 * buffer->capacity);
        uint8_t *data = move_to_larger(buffer, &capacity);
        buffer->has_failed = !data;
        if (data) {
            buffer->data = data;
            buffer->capacity = capacity;
        }
    }
    return buffer->has_failed ? NULL : buffer->data + buffer->size;
}

void buffer_put(byte_buffer *buffer, const void *bytes, size_t size) {
    uint8_t *room = size ? buffer_reserve(buffer, size) : NULL;
    if (room) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

void buffer_put_number(byte_buffer *buffer, uint64_t value, uint32_t size) {
    uint8_t bytes[sizeof value];
    store_number(bytes, value, size);
    buffer_put(buffer, bytes, size);
}

void buffer_free(byte_buffer *buffer) {
    scratch_give_back(buffer->data);
    *buffer = (byte_buffer){0};
}

uint64_t load_number(const uint8_t *bytes, uint32_t size) {
    uint64_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

void store_number(uint8_t *bytes, uint64_t value, uint32_t size) {
    for (; size; value >>= 8)
        bytes[--size] = (uint8_t)value;
}

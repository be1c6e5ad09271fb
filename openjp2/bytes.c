#include "openjp2/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_CAPACITY = 256 };

const uint8_t signature_box[SIGNATURE_BYTES] = "\0\0\0\fjP  \r\n\x87\n";

void prefer_huge_pages(void *data, size_t size) {
    const size_t before = (uintptr_t)data % (size_t)getpagesize();
    if (size >= HUGE_PAGE)
        (void)madvise((uint8_t *)data - before, before + size, MADV_HUGEPAGE);
}

size_t size_apart_from_heap(size_t size) {
    enum { SMALLEST_APART = 2 * HUGE_PAGE };
    return size < SMALLEST_APART ? size : LARGER(size, ALWAYS_MAPPED_BYTES);
}

uint8_t *buffer_reserve(byte_buffer *buffer, size_t more) {
    if (!buffer->has_failed && more >= buffer->capacity - buffer->size) {
        const size_t capacity = size_apart_from_heap(
            LARGER(buffer->size + more + SMALLEST_CAPACITY, 2 * buffer->capacity));
        uint8_t *data = realloc(buffer->data, capacity);
        buffer->has_failed = !data;
        if (data) {
            prefer_huge_pages(data, capacity);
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
    free(buffer->data);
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

/* Big-endian fields, read from a range of bytes and appended to a list. */
#ifndef CONTAINER_BYTES_H
#define CONTAINER_BYTES_H

#include "base/list.h"

typedef struct { /* reading past the end gives zeros and sets `overrun`, to be checked once */
    const uint8_t *next;
    size_t left;
    bool overrun;
} field_reader;

static inline uint64_t load_big_endian(const uint8_t *bytes, uint32_t size) {
    uint64_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline void store_big_endian(uint8_t *bytes, uint64_t value, uint32_t size) {
    for (uint32_t i = size; i-- > 0; value >>= 8)
        bytes[i] = (uint8_t)value;
}

/* `size` is at most 4. */
static inline uint32_t get_field(field_reader *fields, uint32_t size) {
    if (fields->left < size) {
        fields->left = 0;
        fields->overrun = true;
        return 0;
    }
    fields->next += size;
    fields->left -= size;
    return (uint32_t)load_big_endian(fields->next - size, size);
}

static inline uint8_t get_u8(field_reader *fields) { return (uint8_t)get_field(fields, 1); }
static inline uint16_t get_u16(field_reader *fields) { return (uint16_t)get_field(fields, 2); }
static inline uint32_t get_u32(field_reader *fields) { return get_field(fields, 4); }

typedef struct { /* running out of memory sets `failed`, to be checked once */
    byte_list bytes;
    bool failed;
} field_writer;

static inline void put_bytes(field_writer *out, const void *bytes, size_t size) {
    out->failed |= !list_append(&out->bytes, bytes, size);
}

static inline void put_field(field_writer *out, uint64_t value, uint32_t size) {
    uint8_t *bytes = list_extend(&out->bytes, size);
    if (bytes)
        store_big_endian(bytes, value, size);
    else
        out->failed = true;
}

static inline void put_u8(field_writer *out, uint64_t value) { put_field(out, value, 1); }
static inline void put_u16(field_writer *out, uint64_t value) { put_field(out, value, 2); }
static inline void put_u32(field_writer *out, uint64_t value) { put_field(out, value, 4); }

static inline void patch_field(field_writer *out, size_t at, uint64_t value, uint32_t size) {
    if (!out->failed)
        store_big_endian(out->bytes.items + at, value, size);
}

#endif

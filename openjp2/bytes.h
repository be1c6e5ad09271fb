/* Growing buffers, and as much of a codestream's syntax as it takes to cut one up and to join
 * several (T.800 A.1 to A.4). The library reads and writes all that lies inside the segments. */
#ifndef OPENJP2_BYTES_H
#define OPENJP2_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MARKER_SOC = 0xFF4F,
    MARKER_TLM = 0xFF55,
    MARKER_QCD = 0xFF5C,
    MARKER_POC = 0xFF5F,
    MARKER_PPM = 0xFF60,
    MARKER_COM = 0xFF64,
    MARKER_SOT = 0xFF90,
    MARKER_SOD = 0xFF93,
    MARKER_EOC = 0xFFD9
};

enum { MARKER_BYTES = 2, SEGMENT_START_BYTES = 4, LONGEST_SEGMENT = MARKER_BYTES + UINT16_MAX };
enum { SOT_TILE = 4, SOT_LENGTH = 6, SOT_COUNT = 11, SOT_BYTES = 12 }; /* where its fields lie */
enum { BOX_HEADER_BYTES = 8, SIGNATURE_BYTES = 12 };

extern const uint8_t signature_box[SIGNATURE_BYTES];

typedef struct { /* empty when zeroed. Once memory has run out, it takes nothing more. */
    uint8_t *data;
    size_t size, capacity;
    bool has_failed;
} byte_buffer;

/* Room for so many bytes after the last, or NULL. The size stays as it is. */
uint8_t *buffer_reserve(byte_buffer *buffer, size_t more);
void buffer_put(byte_buffer *buffer, const void *bytes, size_t size);
void buffer_put_number(byte_buffer *buffer, uint64_t value, uint32_t size);
void buffer_free(byte_buffer *buffer);

/* Numbers are big-endian. */
uint64_t load_number(const uint8_t *bytes, uint32_t size);
void store_number(uint8_t *bytes, uint64_t value, uint32_t size);

static inline uint32_t marker_at(const uint8_t *bytes) {
    return (uint32_t)load_number(bytes, MARKER_BYTES);
}

/* With its marker. */
static inline size_t segment_size(const uint8_t *segment) {
    return MARKER_BYTES + load_number(segment + MARKER_BYTES, 2);
}

static inline uint32_t part_tile(const uint8_t *sot) {
    return (uint32_t)load_number(sot + SOT_TILE, 2);
}

static inline uint32_t part_size(const uint8_t *sot) {
    return (uint32_t)load_number(sot + SOT_LENGTH, 4);
}

/* For operands of one type, without side effects. */
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

#endif

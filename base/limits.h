/* The limits that a codec puts on input. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include "base/checked.h"
#include "base/portable.h"
#include "gpuj2k/gpuj2k.h"

typedef struct {
    uint64_t samples, work_items, metadata_bytes;
    /* A default limit is also scaled down for a small file, whose header may claim anything. */
    bool samples_follow_size, work_follows_size;
    uint64_t host_bytes; /* for work outside a codec; 0 for the default */
} input_limits;

/* What a file may claim by default, given its size. docs/safety.md promises these numbers. */
enum {
    SAMPLES_OF_ANY_FILE = 1 << 28,
    SAMPLES_PER_BYTE = 1 << 16,
    PACKETS_OF_ANY_FILE = 1 << 18, /* shared among its tiles */
    PACKETS_OF_ANY_TILE = 1 << 10,
    PACKETS_PER_BYTE = 16,
    ITEMS_OF_ANY_TILE = 1 << 20,
    ITEMS_PER_BYTE = 1 << 10
};

/* The defaults admit a 100,000 x 100,000 RGB slide, whole and untiled. */
static inline input_limits limits_of(const gpuj2k_config *config) {
    const input_limits limits = {
        config->max_samples ? config->max_samples : (uint64_t)1 << 36,
        config->max_work_items ? config->max_work_items : (uint64_t)1 << 25,
        config->max_metadata_bytes ? config->max_metadata_bytes : (uint64_t)256 << 20,
        !config->max_samples,
        !config->max_work_items,
        config->max_host_bytes};
    return limits;
}

/* The most samples that one request may ask of a file. */
static inline uint64_t samples_allowed(const input_limits *limits, uint64_t file_bytes) {
    if (!limits->samples_follow_size)
        return limits->samples;
    return min_u64(limits->samples,
                   max_u64(SAMPLES_OF_ANY_FILE, checked_multiply(file_bytes, SAMPLES_PER_BYTE)));
}

typedef struct {
    uint64_t packets, items; /* the items are packets plus code-blocks */
} work_allowance;

/* What one of a file's tiles may hold. A packet takes a byte, but the file may be a prefix. */
static inline work_allowance work_allowed(const input_limits *limits, uint64_t tile_bytes,
                                          uint32_t tiles) {
    const uint64_t packets = checked_add(PACKETS_OF_ANY_FILE / tiles + PACKETS_OF_ANY_TILE,
                                         checked_multiply(tile_bytes, PACKETS_PER_BYTE));
    const uint64_t items =
        checked_add(ITEMS_OF_ANY_TILE, checked_multiply(tile_bytes, ITEMS_PER_BYTE));
    const work_allowance fixed = {limits->work_items, limits->work_items};
    const work_allowance scaled = {min_u64(packets, fixed.packets), min_u64(items, fixed.items)};
    return limits->work_follows_size ? scaled : fixed;
}

#endif

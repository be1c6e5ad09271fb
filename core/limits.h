/* The limits that a codec puts on input. */
#ifndef CORE_LIMITS_H
#define CORE_LIMITS_H

#include "gpuj2k/gpuj2k.h"

typedef struct {
    uint64_t samples, work_items, metadata_bytes;
} input_limits;

/* The defaults admit a 100,000 x 100,000 RGB slide, whole and untiled. */
static inline input_limits limits_of(const gpuj2k_config *config) {
    const input_limits limits = {
        config->max_samples ? config->max_samples : (uint64_t)1 << 36,
        config->max_work_items ? config->max_work_items : (uint64_t)1 << 25,
        config->max_metadata_bytes ? config->max_metadata_bytes : (uint64_t)256 << 20};
    return limits;
}

#endif

/* Single samples in memory, of whatever type. */
#ifndef IMAGEIO_DESCRIPTION_SAMPLES_H
#define IMAGEIO_DESCRIPTION_SAMPLES_H

#include "gpuj2k/gpuj2k.h"

#include <string.h>

static inline uint32_t sample_type_bytes(uint32_t sample_type) {
    return sample_type == GPUJ2K_U8 || sample_type == GPUJ2K_S8 ? 1
           : sample_type == GPUJ2K_U16 || sample_type == GPUJ2K_S16 || sample_type == GPUJ2K_F16
               ? 2
               : 4;
}

/* A float gives its bits: see floats.h. */
static inline int64_t sample_at(const void *samples, size_t index, uint32_t sample_type) {
    switch (sample_type) {
    case GPUJ2K_U8:
        return ((const uint8_t *)samples)[index];
    case GPUJ2K_S8:
        return ((const int8_t *)samples)[index];
    case GPUJ2K_U16:
        return ((const uint16_t *)samples)[index];
    case GPUJ2K_S16:
    case GPUJ2K_F16:
        return ((const int16_t *)samples)[index];
    case GPUJ2K_U32:
        return ((const uint32_t *)samples)[index];
    default:
        return ((const int32_t *)samples)[index];
    }
}

/* These two move a sample's bits, whatever its sign. */
static inline uint32_t get_sample(const void *samples, size_t index, uint32_t bytes) {
    return (uint32_t)sample_at(samples, index,
                               bytes == 1   ? GPUJ2K_U8
                               : bytes == 2 ? GPUJ2K_U16
                                            : GPUJ2K_U32);
}

static inline void put_sample(uint8_t *to, size_t index, uint32_t bytes, uint32_t sample) {
    if (bytes == 1)
        to[index] = (uint8_t)sample;
    else if (bytes == 2)
        memcpy(to + index * 2, &sample, 2);
    else
        memcpy(to + index * 4, &sample, 4);
}

#endif

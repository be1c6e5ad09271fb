/* The two halves of check_structure. */
#ifndef IMAGEIO_CHECK_STRUCTURE_H
#define IMAGEIO_CHECK_STRUCTURE_H

#include "imageio/check/check.h"

/* Gives the first codestream. */
blob check_boxes(const coded_file *coded, verdict *found);
void check_markers(const coded_file *coded, blob codestream, verdict *found);

/* A big-endian field, or 0 if the bytes end before it does. */
static inline uint32_t field_at(blob bytes, size_t offset, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; offset + size <= bytes.size && i < size; i++)
        value = value << 8 | bytes.data[offset + i];
    return value;
}

#endif

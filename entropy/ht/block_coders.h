/* The CPU's coders of one block. The plain ones follow the standard bit by bit. */
#ifndef ENTROPY_HT_BLOCK_CODERS_H
#define ENTROPY_HT_BLOCK_CODERS_H

#include "base/cpu.h"
#include "entropy/ht/cpu_tables.h"

/* For a block that has passes. False if it is damaged, and then its target may hold anything. */
typedef bool ht_block_decoder(const decode_block *block, const cpu_decode_tables *tables);
/* False if the magnitudes or the bytes do not fit, and then its points may hold anything. */
typedef bool ht_block_encoder(const encode_block *block, const encode_tables *tables);

ht_block_decoder ht_decode_plain; /* which alone takes wide elements too */
ht_block_encoder ht_encode_plain;
/* One cleanup of plane 0, of wide elements that are not all 0, into the whole of ht_capacity. */
ht_block_encoder ht_encode_deep_plain;
VECTOR_DECLARE(ht_block_decoder, ht_decode_vector);
VECTOR_DECLARE(ht_block_encoder, ht_encode_vector);

/* A vector decoder's second step, for a block whose MEL and VLC have given `words`. */
typedef bool ht_sample_decoder(const decode_block *block, const quad_strip *words);
VECTOR_DECLARE(ht_sample_decoder, ht_decode_samples);

/* The kind that most images consist of: a single pass, and all of it stored as int16 elements. */
SHARED_INLINE bool is_shallow_block(const decode_block *block) {
    const block_shape *shape = &block->shape;
    return shape->passes == 1 && shape->element == ELEMENT_INT16 && shape->magnitude_planes < 16 &&
           block->crop_width == shape->width && block->crop_height == shape->height &&
           !block->roi_shift && !block->as_indices;
}

SHARED_INLINE bool has_significant_padding(const block_shape *shape, const quad_strip *words) {
    const uint32_t pitch = STRIP_PAIRS * strips_along(shape->width);
    const uint32_t rows = quads_along(shape->height), last = quads_along(shape->width) - 1;
    const uint32_t *pairs = (const uint32_t *)words;
    uint32_t right = 0, bottom = 0;
    for (uint32_t y = 0; shape->width % 2 && y < rows; y++)
        right |= pairs[y * pitch + last / 2] >> 16 * (last % 2);
    for (uint32_t x = 0; shape->height % 2 && x < pitch; x++)
        bottom |= pairs[(rows - 1) * pitch + x];
    return (quad_significant(right) & 0xC) || (quad_significant(bottom | bottom >> 16) & 0xA);
}

/* Appends a set to the `used` bytes of a block's output. False if it does not fit. */
SHARED_INLINE bool store_set(const encode_block *block, const uint8_t *bytes, uint32_t length,
                             uint32_t *used) {
    if (length > block->capacity - *used)
        return false;
    memcpy(block->output + *used, bytes, length);
    *used += length;
    return true;
}

/* Puts a backward stream in its place. Gives its length. */
SHARED_INLINE uint32_t copy_reversed(uint8_t *restrict to, const uint8_t *from, uint32_t length) {
    for (size_t i = 0; i < length; i++)
        to[i] = from[length - 1 - i];
    return length;
}

#endif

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

/* The CPU's coders of one block. The plain ones follow the standard bit by bit. */
#ifndef ENTROPY_HT_BLOCK_CODERS_H
#define ENTROPY_HT_BLOCK_CODERS_H

#include "core/cpu.h"
#include "entropy/ht/tables.h"

/* For a block that has passes. False if it is damaged, and then its target may hold anything. */
typedef bool ht_block_decoder(const decode_block *block, const decode_tables *tables);
/* False if the magnitudes or the bytes do not fit, and then its points may hold anything. */
typedef bool ht_block_encoder(const encode_block *block, const encode_tables *tables);

ht_block_decoder ht_decode_plain;
ht_block_encoder ht_encode_plain;

#endif

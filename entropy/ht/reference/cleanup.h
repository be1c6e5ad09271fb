/* The HT encoder's cleanup pass (T.814 annex F), one sample at a time. */
#ifndef ENTROPY_HT_REFERENCE_CLEANUP_H
#define ENTROPY_HT_REFERENCE_CLEANUP_H

#include "entropy/ht/reference/block.h"
#include "entropy/ht/sets.h"

typedef struct {
    uint8_t *bytes; /* in the order of writing, even if the segment will hold them backward */
    uint32_t length;
    bool is_backward;
    uint32_t previous;
    uint32_t bits, bit_count; /* of the open byte */
} bit_writer;

typedef struct { /* where MEL and VLC wait for the end of MagSgn */
    uint8_t mel[MAX_MEL_BYTES];
    uint8_t vlc[MAX_VLC_BYTES + MAX_QUADS * EXTENSION_BITS / 7 + 1];
} waiting_suffix;

typedef struct {
    const encode_tables *tables;
    plain_ht_block block;
    mel_writer mel;
    bit_writer magsgn, vlc;
} cleanup_streams;

/* The low `count` bits, which are at most 56. */
SHARED_INLINE void put(bit_writer *writer, uint64_t bits, uint32_t count) {
    bits = (bits & (((uint64_t)1 << count) - 1)) << writer->bit_count | writer->bits;
    for (count += writer->bit_count;;) {
        const uint32_t width =
            is_stuffed(writer->is_backward, writer->previous, (uint32_t)bits) ? 7 : 8;
        if (count < width)
            break;
        writer->previous = low_bits((uint32_t)bits, width);
        writer->bytes[writer->length++] = (uint8_t)writer->previous;
        bits >>= width;
        count -= width;
    }
    writer->bits = (uint32_t)bits;
    writer->bit_count = count;
}

/* Writes a quad's MEL symbol and MagSgn bits, and gives its pattern's code and its residual.
 * `significant` is the pattern, rho, of the quad on its left, and becomes its own. */
SHARED_INLINE uint32_t encode_quad(cleanup_streams *streams, int32_t x, int32_t y,
                                   uint32_t *significant, uint32_t *residual) {
    const plain_ht_block *block = &streams->block;
    const uint32_t context =
        context_from_above(block, x, y) | context_from_left(y > 0, *significant);
    uint32_t exponents[4], largest = 0, peaks = 0;
    *significant = 0;
    UNROLL
    for (int32_t j = 0; j < 4; j++) {
        exponents[j] = exponent_at(block, x + j / 2, y + j % 2);
        largest = max_u32(largest, exponents[j]);
        *significant |= (uint32_t)(exponents[j] != 0) << j;
    }
    const uint32_t prediction = prediction_at(block, x, y, *significant);
    const uint32_t bound = max_u32(prediction, largest);
    *residual = bound - prediction;
    UNROLL
    for (int32_t j = 0; j < 4; j++)
        peaks |= (uint32_t)(*residual && exponents[j] == bound) << j;
    const uint32_t code =
        streams->tables->patterns[code_index(y > 0, context, *significant, peaks)];
    if (context == 0)
        mel_write_symbols(&streams->mel, *significant != 0, 1);
    for (int32_t j = 0; j < 4; j++) {
        const int32_t at = (y + j % 2) * block->width + x + j / 2;
        if (*significant >> j & 1)
            put(&streams->magsgn, 2 * (block->magnitudes[at] - 1) + block->samples[at].is_negative,
                bound - (code >> j & 1));
    }
    return code;
}

SHARED_INLINE void put_pair(cleanup_streams *streams, bool is_later_row, const uint32_t codes[2],
                            const uint32_t residuals[2]) {
    const uint32_t extended = extended_from(is_later_row, residuals);
    uint32_t shortened[2];
    bit_string extensions = {0, 0};
    UNROLL
    for (uint32_t i = 0; i < 2; i++) {
        const uint32_t units = (max_u32(residuals[i], extended) - extended) / EXTENSION_UNIT;
        shortened[i] = residuals[i] - EXTENSION_UNIT * units;
        extensions = bits_then(extensions, units, residuals[i] >= extended ? EXTENSION_BITS : 0);
    }
    const bit_string pair = encode_pair(streams->tables, is_later_row, codes, shortened);
    put(&streams->vlc, pair.bits | (uint64_t)extensions.bits << pair.count,
        pair.count + extensions.count);
}

SHARED_INLINE void encode_quad_row(cleanup_streams *streams, int32_t y) {
    uint32_t significant = 0;
    for (int32_t x = 0; x < streams->block.width; x += 4) {
        uint32_t codes[2] = {0, 0}, residuals[2] = {0, 0};
        UNROLL
        for (int32_t i = 0; i < 2; i++)
            if (x + 2 * i < streams->block.width)
                codes[i] = encode_quad(streams, x + 2 * i, y, &significant, &residuals[i]);
        if (y == 0 && residuals[0] && residuals[1])
            mel_write_symbols(&streams->mel, are_large_residuals(residuals[0], residuals[1]), 1);
        put_pair(streams, y > 0, codes, residuals);
    }
}

/* Gives the segment's length. The output has room for any. */
SHARED_INLINE uint32_t encode_cleanup(const plain_ht_block *block, const encode_tables *tables,
                                      waiting_suffix *suffix, uint8_t *output) {
    cleanup_streams streams = {tables,
                               *block,
                               mel_writer_to(suffix->mel),
                               {output, 0, false, 0, 0, 0},
                               {suffix->vlc, 0, true, 0, 0, 0}};
    put(&streams.vlc, UINT32_MAX, SCUP_BITS);
    for (int32_t y = 0; y < block->height; y += 2)
        encode_quad_row(&streams, y);
    while (streams.magsgn.bit_count)
        put(&streams.magsgn, 1, 1);
    const uint32_t prefix = streams.magsgn.length - (streams.magsgn.previous == 0xFF);
    mel_close(&streams.mel, streams.vlc.bits, streams.vlc.bit_count, streams.vlc.length == 1);
    uint32_t length = prefix;
    for (uint32_t i = 0; i < streams.mel.length; i++)
        output[length++] = suffix->mel[i];
    for (uint32_t i = streams.vlc.length; i > 0; i--)
        output[length++] = suffix->vlc[i - 1];
    write_suffix_length(output + length, length - prefix);
    return length;
}

#endif

/* MEL, the adaptive run-length code of the cleanup pass (T.814 7.3.3), in both directions. */
#ifndef ENTROPY_HT_MEL_H
#define ENTROPY_HT_MEL_H

#include "entropy/ht/stuffing.h"

enum {
    LAST_MEL_STATE = 12,
    MEL_SYMBOLS_AHEAD = 12 /* the most that four pairs of quads take */
};

/* A full run in this state has 2 to this power zeros. */
SHARED_INLINE uint32_t mel_exponent(uint32_t state) {
    return (uint32_t)(0x5433222111000ULL >> 4 * state) & 7;
}

SHARED_INLINE uint32_t mel_state_after(uint32_t state, bool was_full_run) {
    return min_u32(max_u32(state + 2U * was_full_run, 1) - 1, LAST_MEL_STATE);
}

typedef struct {
    const uint8_t *next;
    int32_t bytes_left;
    uint32_t bits, bit_count; /* the next bit is the highest of the low `bit_count` */
    uint32_t next_width;      /* 7 after an FF, else 8 */
    uint32_t state;
    uint64_t symbols; /* decoded and waiting, the next in bit 0, under a one that marks their end */
} mel_reader;

/* The 12 bits of Scup, and all that follows them, read as ones. */
SHARED_INLINE void mel_read_byte(mel_reader *mel) {
    uint32_t byte = 0xFF;
    if (mel->bytes_left > 1)
        byte = *mel->next++ | (mel->bytes_left == 2 ? 0x0FU : 0);
    mel->bytes_left--;
    mel->bits = mel->bits << mel->next_width | low_bits(byte, mel->next_width);
    mel->bit_count += mel->next_width;
    mel->next_width = byte == 0xFF ? 7 : 8;
}

/* Decodes runs until MEL_SYMBOLS_AHEAD symbols wait, so that taking one needs no branch. */
SHARED_INLINE void mel_fill(mel_reader *mel) {
    while (mel->symbols < 1U << MEL_SYMBOLS_AHEAD) {
        if (mel->bit_count < 6)
            mel_read_byte(mel);
        const uint32_t exponent = mel_exponent(mel->state);
        const uint32_t is_full = mel->bits >> (mel->bit_count - 1) & 1;
        mel->bit_count -= 1 + (exponent & (is_full - 1));
        const uint32_t zeros =
            low_bits(mel->bits >> mel->bit_count | (0U - is_full), exponent) + is_full;
        const uint32_t waiting = 31 - leading_zeros((uint32_t)mel->symbols);
        mel->symbols ^= (((uint64_t)(3 - 2 * is_full) << zeros) ^ 1) << waiting;
        mel->state = mel_state_after(mel->state, is_full);
    }
}

SHARED_INLINE mel_reader mel_reader_for(const decode_block *block, uint32_t suffix_bytes) {
    const uint8_t *suffix = block->data + block->cleanup_length - suffix_bytes;
    const mel_reader mel = {suffix, (int32_t)suffix_bytes, 0, 0, 8, 0, 1};
    return mel;
}

/* Takes a symbol if `is_wanted`, and otherwise gives 0. */
SHARED_INLINE uint32_t mel_read(mel_reader *mel, bool is_wanted) {
    const uint32_t symbol = (uint32_t)mel->symbols & is_wanted;
    mel->symbols >>= is_wanted;
    return symbol;
}

typedef struct {
    uint8_t *bytes; /* MAX_MEL_BYTES of room */
    uint32_t length;
    uint32_t bits, bit_count; /* of the open byte, counting the stuffed zero after an FF */
    uint32_t state;
    uint32_t zeros; /* not yet coded; a caller adds to it, and may let it grow beyond a run */
} mel_writer;

SHARED_INLINE mel_writer mel_writer_to(uint8_t *bytes) {
    const mel_writer mel = {bytes, 0, 0, 0, 0, 0};
    return mel;
}

/* At most 6 bits. */
SHARED_INLINE void mel_write_bits(mel_writer *mel, uint32_t bits, uint32_t count) {
    mel->bits = mel->bits << count | bits;
    mel->bit_count += count;
    if (mel->bit_count < 8)
        return;
    mel->bit_count -= 8;
    const uint32_t byte = mel->bits >> mel->bit_count;
    mel->bytes[mel->length++] = (uint8_t)byte;
    mel->bits = low_bits(mel->bits, mel->bit_count);
    mel->bit_count += byte == 0xFF;
}

/* Returns the exponent of the run that is left open. */
SHARED_INLINE uint32_t mel_write_full_runs(mel_writer *mel) {
    uint32_t exponent = mel_exponent(mel->state);
    while (mel->zeros >> exponent) {
        mel->zeros -= 1U << exponent;
        mel_write_bits(mel, 1, 1);
        mel->state = mel_state_after(mel->state, true);
        exponent = mel_exponent(mel->state);
    }
    return exponent;
}

SHARED_INLINE void mel_write_one(mel_writer *mel) {
    const uint32_t exponent = mel_write_full_runs(mel);
    mel_write_bits(mel, mel->zeros, 1 + exponent);
    mel->zeros = 0;
    mel->state = mel_state_after(mel->state, false);
}

/* Up to 32 symbols, the first in bit 0. The bits above them are zeros. */
SHARED_INLINE void mel_write_symbols(mel_writer *mel, uint32_t symbols, uint32_t count) {
    while (symbols) {
        const uint32_t zeros = count_ones(~symbols & (symbols - 1));
        mel->zeros += zeros;
        mel_write_one(mel);
        symbols = symbols >> zeros >> 1;
        count -= zeros + 1;
    }
    mel->zeros += count;
}

/* Ends MEL and appends the open byte of VLC, which comes next in the segment. The two share a byte
 * if they can, unless that byte of VLC is to hold part of Scup. */
SHARED_INLINE void mel_close(mel_writer *mel, uint32_t vlc_bits, uint32_t vlc_count,
                             bool vlc_holds_length) {
    mel_write_full_runs(mel);
    if (mel->zeros)
        mel_write_bits(mel, 1, 1);
    if (!mel->bit_count && !vlc_count)
        return;
    const uint32_t unused = 8 - mel->bit_count, open = mel->bits << unused, fused = open | vlc_bits;
    const bool can_fuse = fused >> unused == mel->bits && low_bits(fused, vlc_count) == vlc_bits &&
                          fused != 0xFF && !vlc_holds_length;
    if (!can_fuse)
        mel->bytes[mel->length++] = (uint8_t)open;
    mel->bytes[mel->length++] = (uint8_t)(can_fuse ? fused : vlc_bits);
}

/* Codes and closes a block's symbols, which are 32 to a word. Gives the length. */
SHARED_INLINE uint32_t write_mel(const uint32_t *symbols, uint32_t count, const stuffed_stream *vlc,
                                 uint8_t *bytes) {
    mel_writer mel = mel_writer_to(bytes);
    for (uint32_t done = 0; done < count; done += 32)
        mel_write_symbols(&mel, symbols[done / 32], min_u32(count - done, 32));
    mel_close(&mel, vlc->bits, vlc->bit_count, vlc->length == 1);
    return mel.length;
}

#endif

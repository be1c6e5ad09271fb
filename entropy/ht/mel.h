/* MEL, the adaptive run-length code of the cleanup pass (T.814 7.3.3), in both directions. */
#ifndef ENTROPY_HT_MEL_H
#define ENTROPY_HT_MEL_H

#include "entropy/ht/quads.h"

enum { LAST_MEL_STATE = 12 };

/* A full run in this state has 2 to this power zeros. */
SHARED_INLINE uint32_t mel_exponent(uint32_t state) {
    return (uint32_t)(0x5433222111000ULL >> 4 * state) & 7;
}

SHARED_INLINE uint32_t mel_state_after(uint32_t state, bool was_full_run) {
    return was_full_run ? min_u32(state + 1, LAST_MEL_STATE) : max_u32(state, 1) - 1;
}

typedef struct {
    const uint8_t *next;
    int32_t bytes_left;
    uint32_t bits, bit_count; /* the next bit is the highest of the low `bit_count` */
    uint32_t next_width;      /* 7 after an FF, else 8 */
    uint32_t state;
    uint32_t symbols; /* left in the current run: at least one */
    uint32_t last;    /* the run's last symbol; those before it are zeros */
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

SHARED_INLINE void mel_read_run(mel_reader *mel) {
    if (mel->bit_count < 6)
        mel_read_byte(mel);
    const uint32_t exponent = mel_exponent(mel->state);
    const bool is_full = mel->bits >> (mel->bit_count - 1) & 1;
    mel->bit_count -= is_full ? 1 : 1 + exponent;
    mel->symbols = low_bits(is_full ? UINT32_MAX : mel->bits >> mel->bit_count, exponent) + 1;
    mel->last = !is_full;
    mel->state = mel_state_after(mel->state, is_full);
}

SHARED_INLINE mel_reader mel_reader_for(const decode_block *block, uint32_t suffix_bytes) {
    mel_reader mel = {block->data + block->cleanup_length - suffix_bytes,
                      (int32_t)suffix_bytes,
                      0,
                      0,
                      8,
                      0,
                      0,
                      0};
    mel_read_run(&mel);
    return mel;
}

/* Takes a symbol if `is_wanted`, and otherwise gives 0. It branches only at the end of a run. */
SHARED_INLINE uint32_t mel_read(mel_reader *mel, bool is_wanted) {
    uint32_t symbol = 0;
    mel->symbols -= is_wanted;
    if (UNLIKELY(mel->symbols == 0)) {
        symbol = mel->last;
        mel_read_run(mel);
    }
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

/* A symbol for each set bit of `present`, from the lowest: a one where `ones` is set too. */
SHARED_INLINE void mel_write_symbols(mel_writer *mel, uint32_t present, uint32_t ones) {
    for (; ones; ones &= ones - 1) {
        const uint32_t through_one = ones ^ (ones - 1);
        mel->zeros += count_ones(present & through_one) - 1;
        present &= ~through_one;
        mel_write_one(mel);
    }
    mel->zeros += count_ones(present);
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

#endif

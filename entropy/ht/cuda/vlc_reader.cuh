/* One thread's reader of a VLC stream. It loads aligned words, each before it is needed. */
#ifndef ENTROPY_HT_CUDA_VLC_READER_CUH
#define ENTROPY_HT_CUDA_VLC_READER_CUH

#include "device/simt.cuh"
#include "entropy/ht/bit_reader.h"

struct vlc_reader {
    const uint32_t *next;
    uint32_t lower, higher; /* the words that hold the next four bytes */
    uint32_t selector;      /* picks those out in reading order */
    int32_t bytes_left;
    uint32_t previous;
    uint64_t bits;
    uint32_t bit_count;
};

DEVICE_INLINE vlc_reader vlc_reader_for(const decode_block *block, uint32_t suffix_bytes) {
    const bit_reader start = vlc_bits_of(block, suffix_bytes);
    const uint8_t *end = start.bytes + start.length;
    const uint32_t excess = reinterpret_cast<uintptr_t>(end) % 4;
    const auto *words = reinterpret_cast<const uint32_t *>(end - excess);
    return {words - 2,
            __ldg(words - 1),
            __ldg(words),
            0x0123 + 0x1111 * excess,
            static_cast<int32_t>(start.length),
            start.previous,
            start.bits,
            start.bit_count};
}

/* Only decode_patterns calls these, but it is compiled for the host too. */
SHARED_INLINE uint32_t vlc_peek(vlc_reader *vlc) {
#if defined(__CUDA_ARCH__) || defined(GPUJ2K_SIMT)
    while (vlc->bit_count < MAX_PAIR_BITS) {
        uint32_t word = __byte_perm(vlc->lower, vlc->higher, vlc->selector);
        vlc->higher = vlc->lower;
        if (vlc->bytes_left >= 4) {
            vlc->lower = __ldg(vlc->next--);
            vlc->bytes_left -= 4;
        } else {
            word = low_bits(word, 8 * static_cast<uint32_t>(vlc->bytes_left));
            vlc->bytes_left = 0;
        }
        const auto stuffed = static_cast<uint32_t>(stuffed_bits(true, vlc->previous, word));
        uint32_t count = 32;
        vlc->previous = word >> 24;
        if (UNLIKELY(stuffed)) {
            word = without_bits(word, stuffed);
            count -= count_ones(stuffed);
        }
        vlc->bits |= uint64_t{word} << vlc->bit_count;
        vlc->bit_count += count;
    }
#endif
    return static_cast<uint32_t>(vlc->bits);
}

SHARED_INLINE void vlc_skip(vlc_reader *vlc, uint32_t count) {
    vlc->bits >>= count;
    vlc->bit_count -= count;
}

#endif

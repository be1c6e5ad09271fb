/* What a lane's turn needs to know of the sample in hand, by its index in a word. A load costs less
 * than working it out, and each table has a bank for each index, so lanes never conflict.
 *
 * The masks here are *reversed*: the first sample is the top bit, which one instruction finds. */
#ifndef ENTROPY_MQ_CUDA_SAMPLE_TABLES_CUH
#define ENTROPY_MQ_CUDA_SAMPLE_TABLES_CUH

#include "entropy/mq/cuda/decode_registers.cuh"

constexpr uint32_t FIRST_SAMPLE = 1U << 31;

enum sample_fact {
    FACT_BIT,
    FACT_LATER_NEIGHBOURS, /* those that come after it in the scan */
    FACT_NEXT_RUN,         /* the bottom sample of the next column */
    FACT_MAP_LOW,          /* the halves of its bit in a map */
    FACT_MAP_HIGH,
    FACT_COUNT
};

struct sample_tables {
    uint32_t facts[FACT_COUNT][WORD_COLUMNS * STRIPE_ROWS];
};

/* The group's first warp fills them. */
DEVICE_INLINE void fill_sample_tables(sample_tables &tables) {
    constexpr uint32_t LATER_BY_ROW = 0x183A3A32; /* a byte of a mask, from the sample on */
    const uint32_t index = threadIdx.x, row = index % STRIPE_ROWS;
    if (index >= WARP_SIZE)
        return;
    const uint64_t in_map = uint64_t{WINDOW_SELF} << shift_to_window(index);
    tables.facts[FACT_BIT][index] = FIRST_SAMPLE >> index;
    tables.facts[FACT_LATER_NEIGHBOURS][index] = __brev((LATER_BY_ROW >> 8 * row & 0xFF) << index);
    tables.facts[FACT_NEXT_RUN][index] = __brev(0x80U << (index - row));
    tables.facts[FACT_MAP_LOW][index] = static_cast<uint32_t>(in_map);
    tables.facts[FACT_MAP_HIGH][index] = static_cast<uint32_t>(in_map >> 32);
}

struct sample_facts {
    shared_address first;

    __device__ __forceinline__ uint32_t operator[](sample_fact fact) const {
        return load_table_word(first + fact * shared_address{sizeof *sample_tables::facts});
    }

    __device__ __forceinline__ uint64_t in_map() const {
        return uint64_t{(*this)[FACT_MAP_HIGH]} << 32 | (*this)[FACT_MAP_LOW];
    }
};

#endif

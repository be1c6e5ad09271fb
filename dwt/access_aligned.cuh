/* Rows for dwt/patch_warp.cuh in wide loads and stores. A lane's columns are 16 bytes of elements,
 * every row is a whole number of lanes, starts at an even coordinate, and is read and written in
 * full. */
#ifndef DWT_ACCESS_ALIGNED_CUH
#define DWT_ACCESS_ALIGNED_CUH

#include "dwt/kernels.cuh"

template <uint32_t WORDS> using word_run = aligned_run<uint32_t, WORDS>;

/* Item `index` of an array of BYTES-sized items that is held in words; 16-bit ones are signed. */
template <uint32_t BYTES> DEVICE_INLINE uint32_t extract(const uint32_t *words, uint32_t index) {
    const uint32_t word = words[index * BYTES / 4];
    if (BYTES == 1)
        return __byte_perm(word, 0, 0x4440 + index % 4);
    if (BYTES == 2)
        return index % 2 ? shift_down(word, 16) : narrow(word, ELEMENT_INT16);
    return word;
}

/* The reverse: word `index` of such an array. `item` gives the items; 8-bit ones saturate. */
template <uint32_t BYTES, typename Item>
DEVICE_INLINE uint32_t combine(const Item &item, uint32_t index) {
    if constexpr (BYTES == 1) {
        int32_t bytes[4];
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            bytes[i] = static_cast<int32_t>(item(4 * index + i));
        return pack_saturated_bytes(bytes) ^ 0x80808080; /* the level shift */
    } else if constexpr (BYTES == 2) {
        return __byte_perm(item(2 * index), item(2 * index + 1), 0x5410);
    } else {
        return item(index);
    }
}

/* Clips to a sample as integer_from_word does. The device's conversion has an upper bound built in.
 */
DEVICE_INLINE int32_t saturated_integer(uint32_t word, bool is_float) {
#ifdef __CUDA_ARCH__
    if (is_float)
        return __float2int_rn(fmaxf(float_from_bits(word), -LARGEST_ROUNDED));
#endif
    return integer_from_word(word, is_float);
}

template <sample_layout LAYOUT, uint32_t COMPONENT_COUNT, uint32_t ELEMENT, bool IS_INVERSE,
          bool HAS_NARROW_DETAILS = false>
class aligned_access {
    static constexpr uint32_t ELEMENT_BYTES = ELEMENT == ELEMENT_INT16 ? 2 : 4;
    static constexpr uint32_t SAMPLE_BYTES = LAYOUT == LAYOUT_PLANE      ? ELEMENT_BYTES
                                             : LAYOUT == LAYOUT_PACKED_8 ? 1
                                                                         : 2;

  public:
    static constexpr uint32_t COMPONENTS = COMPONENT_COUNT, COLUMNS = 16 / ELEMENT_BYTES;
    static constexpr bool IS_FLOAT = ELEMENT == ELEMENT_FLOAT;
    static constexpr uint32_t SAMPLE_WORDS = COLUMNS * SAMPLE_BYTES / 4;
    using position = int32_t;
    using lane_words = uint32_t[COMPONENTS][COLUMNS];
    struct fetched { /* interleaved samples, or each component's low and high bands in turn */
        uint32_t word[COMPONENTS * (IS_INVERSE ? 4 : SAMPLE_WORDS)];
    };

    uint32_t excess = 0;

    /* The edges of the image need no lanes to supply neighbours, so a row may take all 32. */
    __device__ aligned_access(const patch_job &work, uint32_t patch)
        : job(work), groups(work.shape.x.read_length / COLUMNS) {
        const uint32_t halo = work.shape.halo_lanes, writing_lanes = WARP_SIZE - 2 * halo;
        const uint32_t first = patch * writing_lanes;
        const uint32_t wanted = first + lane_index() - (patch > 0 ? halo : 0);
        group = min_u32(wanted, groups - 1);
        writes = wanted < groups && (groups <= WARP_SIZE || wanted - first < writing_lanes);
    }

    __device__ bool starts_row() const { return group == 0; }
    __device__ bool ends_row() const { return group == groups - 1; }
    __device__ bool is_one_column() const { return false; }
    __device__ bool is_one_row() const { return false; }

    __device__ fetched fetch(position y, uint32_t parity) const {
        const int32_t index = y + static_cast<int32_t>(job.shape.y.margin);
        const auto distance = static_cast<uint32_t>(max_i32(index, -index));
        const uint32_t row = min_u32(distance, 2 * (job.shape.y.read_length - 1) - distance);
        fetched loaded = {};
        UNROLL
        for (uint32_t c = 0; c < COMPONENTS; c++) {
            if constexpr (IS_INVERSE) {
                load_band(c, row, 2 * parity, &loaded.word[4 * c]);
                load_band(c, row, 2 * parity + 1, &loaded.word[4 * c + 2]);
            } else {
                load_run(sample_runs(row) + c, &loaded.word[SAMPLE_WORDS * c]);
            }
        }
        return loaded;
    }

    __device__ void unpack(const fetched &loaded, uint32_t parity, lane_words &words) {
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++) {
            uint32_t pixel[3];
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++) {
                if constexpr (IS_INVERSE)
                    pixel[c] =
                        band_word(c, 2 * parity + x % 2, &loaded.word[4 * c + x % 2 * 2], x / 2);
                else
                    pixel[c] = to_word(extract<SAMPLE_BYTES>(loaded.word, x * COMPONENTS + c));
            }
            if (!IS_INVERSE && COMPONENTS == 3)
                colour_forward(pixel, IS_FLOAT);
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++)
                words[c][x] = !IS_INVERSE && LAYOUT == LAYOUT_PACKED_16 ? narrow(pixel[c], ELEMENT)
                                                                        : pixel[c];
        }
    }

    __device__ void store(uint32_t row, uint32_t parity, const lane_words &words) const {
        if (!writes)
            return;
        if constexpr (IS_INVERSE)
            store_samples(row, words);
        else
            store_bands(row, parity, words);
    }

  private:
    const patch_job &job;
    uint32_t groups, group; /* a group is the columns of one lane */
    bool writes;

    __device__ const pixel_channel &channel() const { return job.component[0].samples; }

    static __device__ bool is_narrow_detail(uint32_t band) {
        return HAS_NARROW_DETAILS && band != BAND_LL;
    }

    template <uint32_t WORDS = 2>
    __device__ word_run<WORDS> *band_run(uint32_t c, uint32_t row, uint32_t band) const {
        return static_cast<word_run<WORDS> *>(job.component[c].band[band]) +
               (row / 2 * groups + group);
    }

    __device__ void load_band(uint32_t c, uint32_t row, uint32_t band, uint32_t *words) const {
        if (is_narrow_detail(band))
            load_run(band_run<1>(c, row, band), words);
        else
            load_run(band_run(c, row, band), words);
    }

    __device__ uint32_t band_word(uint32_t c, uint32_t band, const uint32_t *words,
                                  uint32_t index) const {
        return is_narrow_detail(band)
                   ? widen_detail(extract<2>(words, index), job.component[c].unit[band])
                   : extract<ELEMENT_BYTES>(words, index);
    }

    __device__ word_run<SAMPLE_WORDS> *sample_runs(uint32_t row) const {
        return reinterpret_cast<word_run<SAMPLE_WORDS> *>(channel().data +
                                                          row * channel().y_stride) +
               size_t{group} * COMPONENTS;
    }

    template <uint32_t WORDS>
    static __device__ void load_run(const word_run<WORDS> *from, uint32_t *words) {
        const word_run<WORDS> loaded = *in_global_memory(from);
        UNROLL
        for (uint32_t i = 0; i < WORDS; i++)
            words[i] = loaded.items[i];
    }

    template <uint32_t BYTES, uint32_t WORDS, typename Item>
    static __device__ void store_run(word_run<WORDS> *to, uint32_t first_word, const Item &item) {
        word_run<WORDS> combined;
        UNROLL
        for (uint32_t i = 0; i < WORDS; i++)
            combined.items[i] = combine<BYTES>(item, first_word + i);
        *in_global_memory(to) = combined;
    }

    __device__ uint32_t to_word(uint32_t item) {
        if (LAYOUT == LAYOUT_PLANE)
            return item;
        if (LAYOUT == LAYOUT_PACKED_8)
            return word_from_sample(item, {128, 128}, IS_FLOAT);
        const uint32_t sample = item & (channel().type == GPUJ2K_S16 ? UINT32_MAX : UINT16_MAX);
        excess |= sample_excess(sample, depth_of(&channel()));
        return word_from_sample(sample, depth_of(&channel()), IS_FLOAT);
    }

    __device__ uint32_t to_item(uint32_t word) const {
        if (LAYOUT == LAYOUT_PLANE)
            return word;
        return static_cast<uint32_t>(LAYOUT == LAYOUT_PACKED_8
                                         ? saturated_integer(word, IS_FLOAT)
                                         : sample_from_word(word, depth_of(&channel()), IS_FLOAT));
    }

    __device__ void store_bands(uint32_t row, uint32_t parity, const lane_words &words) const {
        UNROLL
        for (uint32_t band = 0; band < 2 * COMPONENTS; band++)
            store_run<ELEMENT_BYTES>(band_run(band / 2, row, 2 * parity + band % 2), 0,
                                     [&](uint32_t i) { return words[band / 2][2 * i + band % 2]; });
    }

    __device__ void store_samples(uint32_t row, const lane_words &words) const {
        uint32_t pixels[COLUMNS][3];
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++) {
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++)
                pixels[x][c] = LAYOUT == LAYOUT_PLANE ? words[c][x] : narrow(words[c][x], ELEMENT);
            if (COMPONENTS == 3)
                colour_inverse(pixels[x], IS_FLOAT);
        }
        UNROLL
        for (uint32_t part = 0; part < COMPONENTS; part++)
            store_run<SAMPLE_BYTES>(sample_runs(row) + part, part * SAMPLE_WORDS, [&](uint32_t i) {
                return to_item(pixels[i / COMPONENTS][i % COMPONENTS]);
            });
    }
};

#endif

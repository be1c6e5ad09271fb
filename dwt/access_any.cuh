/* Rows for dwt/patch_warp.cuh, an element or a sample at a time, so any job will do. Columns
 * outside the image are loaded from their mirror images, and the lifting never knows of an edge. */
#ifndef DWT_ACCESS_ANY_CUH
#define DWT_ACCESS_ANY_CUH

#include "dwt/kernels.cuh"

template <uint32_t COMPONENT_COUNT, bool FLOAT, bool IS_INVERSE> class any_access {
  public:
    static constexpr uint32_t COMPONENTS = COMPONENT_COUNT, COLUMNS = 4;
    static constexpr bool IS_FLOAT = FLOAT;
    using position = int64_t;
    using lane_words = uint32_t[COMPONENTS][COLUMNS];
    struct fetched {
        lane_words words;
    };

    uint32_t excess = 0;

    __device__ any_access(const patch_job &work, uint32_t patch) : job(work) {
        const level_axis &axis = job.shape.x;
        const int64_t left =
            (int64_t{patch} * WRITING_LANES + lane_index() - HALO_LANES) * COLUMNS - axis.parity;
        const bool writes = lane_index() - HALO_LANES < WRITING_LANES;
        const bool is_used = left < int64_t{axis.written_length} + MAX_LIFTING_STEPS;
        first_column = static_cast<uint32_t>(left);
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++) {
            read_column[x] = read_index(&axis, (is_used ? left : -int64_t{axis.parity}) + x);
            is_kept[x] = writes && is_written(&axis, left + x);
        }
    }

    __device__ bool starts_row() const { return false; }
    __device__ bool ends_row() const { return false; }
    __device__ bool is_one_column() const { return job.shape.x.read_length == 1; }
    __device__ bool is_one_row() const { return job.shape.y.read_length == 1; }

    __device__ fetched fetch(position y, uint32_t parity) const {
        const uint32_t row = read_index(&job.shape.y, y);
        fetched loaded;
        UNROLL
        for (uint32_t c = 0; c < COMPONENTS; c++) {
            if (!IS_INVERSE)
                fetch_samples(job.component[c].samples, row, loaded.words[c]);
            else
                fetch_bands(c, row, parity, loaded.words[c]);
        }
        return loaded;
    }

    __device__ void unpack(const fetched &loaded, uint32_t parity, lane_words &words) {
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++) {
            const uint32_t band = 2 * parity + x % 2;
            uint32_t pixel[3];
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++)
                pixel[c] = IS_INVERSE && IS_FLOAT && is_narrow(band)
                               ? widen_detail(loaded.words[c][x], job.component[c].unit[band])
                               : loaded.words[c][x];
            if (!IS_INVERSE && has_port())
                convert_samples(pixel);
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++)
                words[c][x] = pixel[c];
        }
    }

    __device__ void store(uint32_t row, uint32_t parity, lane_words &words) const {
        if (IS_INVERSE && has_port())
            convert_words(words);
        UNROLL
        for (uint32_t c = 0; c < COMPONENTS; c++) {
            if (IS_INVERSE)
                store_samples(job.component[c].samples, row, words[c]);
            else if (is_narrow())
                store_bands<int16_t>(c, row, parity, words[c]);
            else
                store_bands<int32_t>(c, row, parity, words[c]);
        }
    }

  private:
    const patch_job &job;
    uint32_t first_column, read_column[COLUMNS];
    bool is_kept[COLUMNS];

    __device__ bool is_narrow(uint32_t band) const { return job.shape.narrow_bands >> band & 1; }
    __device__ bool is_narrow() const { return !IS_FLOAT && is_narrow(BAND_LL); }
    __device__ bool has_port() const { return COMPONENTS == 3 || job.component[0].samples.bits; }
    __device__ uint32_t as_element(uint32_t word) const {
        return is_narrow() ? narrow(word, ELEMENT_INT16) : word;
    }

    template <typename Element>
    __device__ Element *band_row(uint32_t c, uint32_t row, uint32_t y_parity, uint32_t x) const {
        return static_cast<Element *>(job.component[c].band[2 * y_parity + x % 2]) +
               uint64_t{row / 2} * job.shape.x.band_length[x % 2];
    }

    template <typename Element>
    __device__ void fetch_band(uint32_t c, uint32_t row, uint32_t band, uint32_t *words) const {
        UNROLL
        for (uint32_t x = band % 2; x < COLUMNS; x += 2)
            words[x] =
                static_cast<uint32_t>(band_row<Element>(c, row, band / 2, x)[read_column[x] / 2]);
    }

    __device__ void fetch_bands(uint32_t c, uint32_t row, uint32_t parity, uint32_t *words) const {
        UNROLL
        for (uint32_t band = 2 * parity; band < 2 * parity + 2; band++)
            if (IS_FLOAT ? is_narrow(band) : is_narrow())
                fetch_band<int16_t>(c, row, band, words);
            else
                fetch_band<int32_t>(c, row, band, words);
    }

    template <typename Element>
    __device__ void store_bands(uint32_t c, uint32_t row, uint32_t parity,
                                const uint32_t *words) const {
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++)
            if (is_kept[x])
                band_row<Element>(c, row, parity, x)[(first_column + x) / 2] =
                    static_cast<Element>(words[x]);
    }

    /* The branch on the type stays outside the loop, so that the loads go out together. */
    __device__ void fetch_samples(const pixel_channel &from, uint32_t row, uint32_t *words) const {
        const auto fetch_as = [&](uint32_t type) {
            UNROLL
            for (uint32_t x = 0; x < COLUMNS; x++)
                words[x] = read_sample(sample_address(&from, read_column[x], row), type);
        };
        if (from.type == GPUJ2K_U8)
            fetch_as(GPUJ2K_U8);
        else if (from.type == GPUJ2K_S16)
            fetch_as(GPUJ2K_S16);
        else if (from.type == GPUJ2K_U16)
            fetch_as(GPUJ2K_U16);
        else if (from.type == GPUJ2K_S8)
            fetch_as(GPUJ2K_S8);
        else
            fetch_as(GPUJ2K_S32);
    }

    __device__ void store_samples(const pixel_channel &to, uint32_t row,
                                  const uint32_t *samples) const {
        const auto store_as = [&](uint32_t type) {
            UNROLL
            for (uint32_t x = 0; x < COLUMNS; x++)
                if (is_kept[x])
                    write_sample(sample_address(&to, first_column + x, row), type,
                                 static_cast<int32_t>(samples[x]));
        };
        if (!to.data)
            return;
        if (bytes_of_sample(to.type) == 1)
            store_as(GPUJ2K_U8);
        else if (bytes_of_sample(to.type) == 2)
            store_as(GPUJ2K_U16);
        else if (to.type == GPUJ2K_F32)
            store_as(GPUJ2K_F32);
        else
            store_as(GPUJ2K_S32);
    }

    __device__ void convert_samples(uint32_t *pixel) {
        UNROLL
        for (uint32_t c = 0; c < COMPONENTS; c++) {
            const sample_depth depth = depth_of(&job.component[c].samples);
            excess |= sample_excess(pixel[c], depth);
            pixel[c] = word_from_sample(pixel[c], depth, IS_FLOAT);
        }
        if (COMPONENTS == 3)
            colour_forward(pixel, IS_FLOAT);
        UNROLL
        for (uint32_t c = 0; c < COMPONENTS; c++)
            pixel[c] = as_element(pixel[c]);
    }

    __device__ void convert_words(lane_words &words) const {
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++) {
            uint32_t pixel[3];
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++)
                pixel[c] = as_element(words[c][x]);
            if (COMPONENTS == 3)
                colour_inverse(pixel, IS_FLOAT);
            UNROLL
            for (uint32_t c = 0; c < COMPONENTS; c++)
                words[c][x] = static_cast<uint32_t>(
                    sample_from_word(pixel[c], depth_of(&job.component[c].samples), IS_FLOAT));
        }
    }
};

#endif

/* Counting how many magnitudes reach each plane vectorises, where a histogram does not. Each first
 * becomes one byte: the exponent of its float, which is its bit length. */
#include "encoder/rate/survey_vector.h"

#include "quant/quantise.h"

enum { MAX_AREA = 4096, EXPONENT_OF_HALF = 126, BYTE_SUM_LIMIT = 128 };

typedef int8_t bytes __attribute__((vector_size(VECTOR_BYTES), may_alias));

static inline int8_t length_of_float(float magnitude) {
    const int32_t exponent = (int32_t)(float_bits(magnitude) >> 23 & 0xFF) - EXPONENT_OF_HALF;
    return (int8_t)min_i32(max_i32(exponent, 0), MAX_MAGNITUDE_PLANES);
}

/* Clearing each one that follows another keeps the conversion from rounding up to a new length. */
static inline int8_t length_of(uint32_t magnitude, uint32_t element, float inverse_step) {
    return length_of_float(element == ELEMENT_FLOAT
                               ? float_from_bits(magnitude) * inverse_step
                               : (float)(int32_t)(magnitude & ~(magnitude >> 1)));
}

/* Gives the largest magnitude. */
SHARED_INLINE uint32_t measure(const encode_block *block, uint32_t element,
                               int8_t *restrict lengths) {
    const size_t width = block->shape.width, height = block->shape.height, pitch = block->pitch;
    const void *restrict source = block->source;
    const float inverse_step = block->inverse_step;
    int32_t largest = 0;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) {
            const uint32_t magnitude = load_magnitude(source, y * pitch + x, element);
            lengths[y * width + x] = length_of(magnitude, element, inverse_step);
            largest = max_i32(largest, (int32_t)magnitude);
        }
    return (uint32_t)largest;
}

static uint32_t count_longer(const bytes *lengths, uint32_t vectors, int8_t than) {
    uint32_t count = 0;
    for (uint32_t first = 0; first < vectors; first += BYTE_SUM_LIMIT - 1) {
        bytes sums = {0};
        for (uint32_t i = first; i < min_u32(first + BYTE_SUM_LIMIT - 1, vectors); i++)
            sums -= lengths[i] > than;
        for (uint32_t byte = 0; byte < VECTOR_BYTES; byte++)
            count += (uint8_t)sums[byte];
    }
    return count;
}

void VECTOR_NAME(survey_block)(const encode_block *block, block_survey *survey) {
    bytes lengths[MAX_AREA / VECTOR_BYTES];
    const uint32_t area = (uint32_t)block->shape.width * block->shape.height;
    const uint32_t vectors = ceil_divide(area, VECTOR_BYTES);
    lengths[vectors - 1] = (bytes){0};
    const uint32_t element = block->shape.element;
    int8_t *const first = (int8_t *)lengths;
    *survey = (block_survey){.largest =
                                 element == ELEMENT_FLOAT   ? measure(block, ELEMENT_FLOAT, first)
                                 : element == ELEMENT_INT32 ? measure(block, ELEMENT_INT32, first)
                                                            : measure(block, ELEMENT_INT16, first)};
    for (uint32_t length = 0, left = area; left; length++) {
        const uint32_t longer = count_longer(lengths, vectors, (int8_t)length);
        survey->count[length] = (uint16_t)(left - longer);
        left = longer;
    }
}

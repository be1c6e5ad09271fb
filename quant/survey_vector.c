/* Counting how many magnitudes reach each plane vectorises, where a histogram does not. Each first
 * becomes one byte: the exponent of its float, which is its bit length. */
#include "quant/survey_vector.h"

#include "quant/quantise.h"

enum { MAX_AREA = 4096, EXPONENT_OF_HALF = 126, LANE_LIMIT = 128 };

typedef int8_t bytes __attribute__((vector_size(VECTOR_BYTES), may_alias));

static inline int8_t length_of_float(float magnitude) {
    const int32_t exponent = (int32_t)(float_bits(magnitude) >> 23 & 0xFF) - EXPONENT_OF_HALF;
    return (int8_t)min_i32(max_i32(exponent, 0), MAX_MAGNITUDE_PLANES);
}

/* Clearing each one that follows another keeps the conversion from rounding up to a new length. */
static inline int8_t length_of_integer(int32_t value) {
    const uint32_t magnitude = min_u32(integer_magnitude(value), INT32_MAX);
    return length_of_float((float)(int32_t)(magnitude & ~(magnitude >> 1)));
}

static void measure_row(const encode_block *block, size_t start, int8_t *restrict lengths) {
    const size_t width = block->shape.width;
    const float inverse_step = block->inverse_step;
    const float *restrict floats = block->source;
    const int32_t *restrict words = block->source;
    const int16_t *restrict halves = block->source;
    if (block->shape.element == ELEMENT_FLOAT)
        for (size_t x = 0; x < width; x++)
            lengths[x] = length_of_float(floats[start + x] * inverse_step);
    else if (block->shape.element == ELEMENT_INT32)
        for (size_t x = 0; x < width; x++)
            lengths[x] = length_of_integer(words[start + x]);
    else
        for (size_t x = 0; x < width; x++)
            lengths[x] = length_of_float((float)halves[start + x]);
}

static uint32_t count_longer(const bytes *lengths, uint32_t vectors, int8_t than) {
    uint32_t count = 0;
    for (uint32_t first = 0; first < vectors; first += LANE_LIMIT - 1) {
        bytes sums = {0};
        for (uint32_t i = first; i < min_u32(first + LANE_LIMIT - 1, vectors); i++)
            sums -= lengths[i] > than;
        for (uint32_t lane = 0; lane < VECTOR_BYTES; lane++)
            count += (uint8_t)sums[lane];
    }
    return count;
}

void VECTOR_NAME(survey_block)(const encode_block *block, block_survey *survey) {
    bytes lengths[MAX_AREA / VECTOR_BYTES];
    const uint32_t area = (uint32_t)block->shape.width * block->shape.height;
    const uint32_t vectors = ceil_divide(area, VECTOR_BYTES);
    lengths[vectors - 1] = (bytes){0};
    for (size_t y = 0; y < block->shape.height; y++)
        measure_row(block, y * block->pitch, (int8_t *)lengths + y * block->shape.width);
    *survey = (block_survey){0};
    for (uint32_t length = 0, left = area; left; length++) {
        const uint32_t longer = count_longer(lengths, vectors, (int8_t)length);
        survey->count[length] = (uint16_t)(left - longer);
        left = longer;
    }
}

/* The steps between a caller's samples and coefficients (T.800 annex G), for every back end.
 *
 * A coefficient in flight is a 32-bit word: a two's complement integer, which may wrap, or the
 * bits of a float. */
#ifndef PIXEL_CONVERT_H
#define PIXEL_CONVERT_H

#include <math.h>

#include "model/work.h"

SHARED_INLINE uint32_t shift_down(uint32_t word, uint32_t bits) {
    return (uint32_t)((int32_t)word >> bits);
}

/* What is left of a word once it has been stored as an element. */
SHARED_INLINE uint32_t narrow(uint32_t word, uint32_t element) {
    return element == ELEMENT_INT16 ? (uint32_t)(int16_t)word : word;
}

SHARED_INLINE uint32_t read_element(const void *elements, uint64_t index, uint32_t element) {
    if (element == ELEMENT_INT16)
        return (uint32_t)((const int16_t *)elements)[index];
    if (element == ELEMENT_FLOAT)
        return float_bits(((const float *)elements)[index]);
    return ((const uint32_t *)elements)[index];
}

SHARED_INLINE void write_element(void *elements, uint64_t index, uint32_t element, uint32_t word) {
    if (element == ELEMENT_INT16)
        ((int16_t *)elements)[index] = (int16_t)word;
    else if (element == ELEMENT_FLOAT)
        ((float *)elements)[index] = float_from_bits(word);
    else
        ((uint32_t *)elements)[index] = word;
}

/* ---- Samples in memory ---- */

SHARED_INLINE uint32_t bytes_of_sample(uint32_t type) {
    if (type == GPUJ2K_U8 || type == GPUJ2K_S8)
        return 1;
    return type == GPUJ2K_U16 || type == GPUJ2K_S16 ? 2 : 4;
}

SHARED_INLINE uint8_t *sample_address(const pixel_channel *channel, uint32_t x, uint32_t y) {
    return channel->data + x * channel->x_stride + y * channel->y_stride;
}

/* Only the integer types are read. */
SHARED_INLINE uint32_t read_sample(const uint8_t *at, uint32_t type) {
    switch (type) {
    case GPUJ2K_U8:
        return *at;
    case GPUJ2K_S8:
        return (uint32_t)(*(const int8_t *)at);
    case GPUJ2K_U16:
        return *(const uint16_t *)at;
    case GPUJ2K_S16:
        return (uint32_t)(*(const int16_t *)at);
    default:
        return *(const uint32_t *)at;
    }
}

SHARED_INLINE void write_sample(uint8_t *at, uint32_t type, int32_t sample) {
    if (bytes_of_sample(type) == 1)
        *at = (uint8_t)sample;
    else if (bytes_of_sample(type) == 2)
        *(uint16_t *)at = (uint16_t)sample;
    else if (type == GPUJ2K_F32)
        *(float *)at = (float)sample;
    else
        *(int32_t *)at = sample;
}

/* Whether a port's channels are all there, alike, and interleaved in order with no gaps. */
SHARED_INLINE bool port_is_packed(const pixel_port *port, uint32_t components) {
    const pixel_channel *first = &port->channels[0];
    const size_t size = bytes_of_sample(first->type);
    for (uint32_t c = 0; c < components; c++) {
        const pixel_channel *channel = &port->channels[c];
        if (!channel->data || (uintptr_t)channel->data != (uintptr_t)first->data + c * size ||
            channel->x_stride != (int64_t)(components * size) ||
            channel->y_stride != first->y_stride || channel->type != first->type ||
            channel->bits != first->bits || channel->is_signed != first->is_signed)
            return false;
    }
    return true;
}

/* ---- Level shift (G.1) ---- */

typedef struct {
    int32_t half;  /* level-shifted samples run from -half to half - 1 */
    int32_t shift; /* half, or 0 for signed samples */
} sample_depth;

SHARED_INLINE sample_depth depth_of(const pixel_channel *channel) {
    const int32_t half = (int32_t)1 << (channel->bits - 1);
    const sample_depth depth = {half, channel->is_signed ? 0 : half};
    return depth;
}

/* Not 0 if the sample lies outside its depth. */
SHARED_INLINE uint32_t sample_excess(uint32_t sample, sample_depth depth) {
    return (sample + (uint32_t)(depth.half - depth.shift)) & (0 - 2 * (uint32_t)depth.half);
}

SHARED_INLINE uint32_t word_from_sample(uint32_t sample, sample_depth depth, bool is_float) {
    const uint32_t centred = sample - (uint32_t)depth.shift;
    return is_float ? float_bits((float)(int32_t)centred) : centred;
}

/* A NaN gives the lower bound. */
SHARED_INLINE float clamp_float(float value, float low, float high) {
#ifdef __CUDA_ARCH__
    return fminf(fmaxf(value, low), high);
#else
    const float raised = value > low ? value : low;
    return raised < high ? raised : high;
#endif
}

#define LARGEST_ROUNDED 1073741824.0F /* a range that holds every depth */

/* The nearest integer, with ties to even. */
SHARED_INLINE int32_t integer_from_word(uint32_t word, bool is_float) {
    const float bound = LARGEST_ROUNDED;
    return is_float ? (int32_t)rintf(clamp_float(float_from_bits(word), -bound, bound))
                    : (int32_t)word;
}

SHARED_INLINE int32_t sample_from_word(uint32_t word, sample_depth depth, bool is_float) {
    return min_i32(max_i32(integer_from_word(word, is_float), -depth.half), depth.half - 1) +
           depth.shift;
}

/* ---- Colour transforms: the RCT (G.2) for integers, the ICT (G.3) for floats ---- */

/* The ICT as expressions, so that vectors of floats take the very same steps. */
#define ICT_LUMA(red, green, blue) (0.299F * (red) + 0.587F * (green) + 0.114F * (blue))
#define ICT_CB(red, green, blue) (0.5F * (blue)-0.168736F * (red)-0.331264F * (green))
#define ICT_CR(red, green, blue) (0.5F * (red)-0.418688F * (green)-0.081312F * (blue))
#define ICT_RED(luma, cb, cr) ((luma) + 1.402F * (cr))
#define ICT_GREEN(luma, cb, cr) ((luma)-0.344136F * (cb)-0.714136F * (cr))
#define ICT_BLUE(luma, cb, cr) ((luma) + 1.772F * (cb))

SHARED_INLINE void colour_forward(uint32_t pixel[3], bool is_float) {
    if (is_float) {
        const float red = float_from_bits(pixel[0]), green = float_from_bits(pixel[1]),
                    blue = float_from_bits(pixel[2]);
        pixel[0] = float_bits(ICT_LUMA(red, green, blue));
        pixel[1] = float_bits(ICT_CB(red, green, blue));
        pixel[2] = float_bits(ICT_CR(red, green, blue));
    } else {
        const uint32_t red = pixel[0], green = pixel[1], blue = pixel[2];
        pixel[0] = shift_down(red + 2 * green + blue, 2);
        pixel[1] = blue - green;
        pixel[2] = red - green;
    }
}

SHARED_INLINE void colour_inverse(uint32_t pixel[3], bool is_float) {
    if (is_float) {
        const float luma = float_from_bits(pixel[0]), blue = float_from_bits(pixel[1]),
                    red = float_from_bits(pixel[2]);
        pixel[0] = float_bits(ICT_RED(luma, blue, red));
        pixel[1] = float_bits(ICT_GREEN(luma, blue, red));
        pixel[2] = float_bits(ICT_BLUE(luma, blue, red));
    } else {
        const uint32_t blue = pixel[1], red = pixel[2];
        const uint32_t green = pixel[0] - shift_down(blue + red, 2);
        pixel[0] = red + green;
        pixel[1] = green;
        pixel[2] = blue + green;
    }
}

/* ---- Whole pixels, in any layout ---- */

/* Gives the words as planes would hold them, and returns sample_excess of the samples. */
SHARED_INLINE uint32_t load_pixel(const pixel_channel *channels, uint32_t components,
                                  uint32_t element, uint32_t x, uint32_t y, uint32_t pixel[3]) {
    uint32_t excess = 0;
    for (uint32_t c = 0; c < components; c++) {
        const uint32_t sample = read_sample(sample_address(&channels[c], x, y), channels[c].type);
        excess |= sample_excess(sample, depth_of(&channels[c]));
        pixel[c] = word_from_sample(sample, depth_of(&channels[c]), element == ELEMENT_FLOAT);
    }
    if (components == 3)
        colour_forward(pixel, element == ELEMENT_FLOAT);
    for (uint32_t c = 0; c < components; c++)
        pixel[c] = narrow(pixel[c], element);
    return excess;
}

/* Takes the words as planes would hold them, and overwrites them. */
SHARED_INLINE void store_pixel(const pixel_channel *channels, uint32_t components, uint32_t element,
                               uint32_t x, uint32_t y, uint32_t pixel[3]) {
    for (uint32_t c = 0; c < components; c++)
        pixel[c] = narrow(pixel[c], element);
    if (components == 3)
        colour_inverse(pixel, element == ELEMENT_FLOAT);
    for (uint32_t c = 0; c < components; c++)
        if (channels[c].data)
            write_sample(
                sample_address(&channels[c], x, y), channels[c].type,
                sample_from_word(pixel[c], depth_of(&channels[c]), element == ELEMENT_FLOAT));
}

SHARED_INLINE void report_excess(uint32_t *fault, uint32_t excess) {
    if (excess && fault)
        raise_flags(fault, FAULT_SAMPLE_RANGE);
}

#endif

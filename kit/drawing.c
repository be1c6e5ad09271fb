#include "kit/drawing.h"

#include <math.h>

static uint32_t triangle_wave(uint32_t position) {
    return position & 256 ? 255 - (position & 255) : position & 255;
}

/* From 0 to `most`. */
static uint32_t sample_at(texture kind, uint32_t x, uint32_t y, uint32_t channel, uint32_t most,
                          generator *source) {
    const double grain = (double)random_between(source, 0, 1000) / 1000;
    switch (kind) {
    case TEXTURE_SCENE:
        return (uint32_t)lround(most * (triangle_wave(3 * x + 2 * y + 40 * channel) / 400.0 +
                                        0.25 * ((x / 23 + y / 17) % 3 == 0) + 0.06 * grain));
    case TEXTURE_SMOOTH:
        return (uint32_t)(most * (0.47 + 0.3 * sin(x * 0.11) * cos(y * 0.07) +
                                  0.1 * ((x / 9 + y / 13) % 2) + 0.04 * grain));
    case TEXTURE_NOISE:
        return random_between(source, 0, most);
    case TEXTURE_EXTREMES:
        return grain < 0.5 ? 0 : most;
    default:
        return most / 2 + 1;
    }
}

void draw_channel(canvas target, texture kind, uint32_t channel, generator *source) {
    const uint32_t most = (1U << target.bits) - 1, shift = target.is_signed ? most / 2 + 1 : 0;
    int32_t *next = target.samples;
    for (uint32_t y = 0; y < target.height; y++)
        for (uint32_t x = 0; x < target.width; x++)
            *next++ = (int32_t)(sample_at(kind, x, y, channel, most, source) - shift);
}

/* Synthetic samples, the same for the same seed. */
#ifndef KIT_DRAWING_H
#define KIT_DRAWING_H

#include "kit/random.h"

typedef enum {
    TEXTURE_SCENE,    /* slopes, edges and grain, shifted from channel to channel */
    TEXTURE_NOISE,    /* any value */
    TEXTURE_EXTREMES, /* the lowest or the highest value */
    TEXTURE_FLAT,     /* the middle value */
    TEXTURE_SMOOTH    /* slow waves under a faint chequer, alike in every channel */
} texture;

typedef struct {
    int32_t *samples; /* row by row */
    uint32_t width, height, bits;
    bool is_signed;
} canvas;

void draw_channel(canvas target, texture kind, uint32_t channel, generator *source);

#endif

/* One request to decode an area of an excerpt, with the planes that it fills. */
#ifndef OPENJP2_DECODE_DECODING_H
#define OPENJP2_DECODE_DECODING_H

#include "openjp2/decode/excerpt.h"
#include "openjp2/scheduler.h"

typedef struct {      /* how to decode, whatever the area */
    gpuj2k_view view; /* with no region */
    bool is_packed;   /* in the 1, 2 or 4 bytes of tile data, and not in 32-bit words */
    uint32_t threads;
} decode_manner;

typedef struct {
    task work; /* whose report also tells of a failure to start */
    gpuj2k_view view;
    gpuj2k_pixels pixels;
    gpuj2k_plane *planes; /* their data is for opj_image_data_free */
    bool *is_signed;
    uint32_t count;
    bool was_started_early;
} decoding;

/* Opens the excerpt if need be, and borrows it. NULL if memory has run out. */
decoding *decoding_start(excerpt *from, const grid *tiling, rect area, const decode_manner *manner);
void decoding_destroy(decoding *self);

static inline bool plane_is_signed(const gpuj2k_plane *plane) {
    const uint32_t type = plane->sample_type;
    return type == GPUJ2K_S8 || type == GPUJ2K_S16 || type == GPUJ2K_S32;
}

#endif

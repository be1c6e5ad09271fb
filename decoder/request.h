/* A view of an image, checked: which channels it gives, and which samples each of them needs. */
#ifndef DECODER_REQUEST_H
#define DECODER_REQUEST_H

#include "decoder/image.h"

enum { YCC_CHANNELS = 3 };

typedef struct {
    uint32_t width, height; /* 0: no resizing */
    uint32_t filter;
    bool keeps_size;
    const float *scales, *offsets;
} resize_wish;

typedef struct {
    const gpuj2k_image *image;
    rect region; /* on the reference grid */
    uint32_t reduce, layers;
    uint32_t channel_count;
    const uint32_t *selection; /* the image's channel for each one given; NULL for all in order */
    uint32_t x_step, y_step;   /* the subsampling that all channels are brought to; 0 for none */
    bool is_raw, accepts_partial, converts_ycc;
    resize_wish resize;
} request;

/* Borrows the view's lists. */
bool request_init(request *wish, const gpuj2k_image *image, const gpuj2k_view *view,
                  diagnosis *why);
/* The samples of the whole output, which must be within the image's limits. */
bool request_count_samples(const request *wish, uint64_t *samples, diagnosis *why);

static inline bool request_resizes(const request *wish) { return wish->resize.width; }

static inline uint32_t request_selects(const request *wish, uint32_t output) {
    return wish->selection ? wish->selection[output] : output;
}

/* One of the image's channels, in the numbering that the selection uses. */
image_channel request_channel(const request *wish, uint32_t index);

static inline image_channel request_output(const request *wish, uint32_t output) {
    return request_channel(wish, request_selects(wish, output));
}

static inline bool request_output_is_ycc(const request *wish, uint32_t output) {
    return wish->converts_ycc && request_selects(wish, output) < YCC_CHANNELS;
}

/* What a part of the region covers of an output channel, and what it needs of a component. */
rect request_output_area(const request *wish, uint32_t output, rect part);
rect request_source_area(const request *wish, uint32_t component, rect part);
bool request_upsamples(const request *wish, uint32_t component);
/* The whole of an output as the caller gets it, after any resizing. */
rect request_given_area(const request *wish, uint32_t output);

/* Describes the output as packed and interleaved, in the smallest type. */
gpuj2k_pixels request_shape(const request *wish);
gpuj2k_plane request_plane(const request *wish, uint32_t output);

#endif

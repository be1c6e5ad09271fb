/* A view of an image, checked: which channels it gives, and which samples each of them needs. */
#ifndef DECODER_REQUEST_H
#define DECODER_REQUEST_H

#include "decoder/image.h"

enum { YCC_CHANNELS = 3 };

typedef struct {
    uint32_t width, height; /* 0: no resizing */
    uint32_t filter;
    /* The output is the image, halved this many times: the view has scales but no size, or a
     * `reduce` that cannot be left to the wavelet. */
    bool keeps_grid;
    uint32_t halvings;
    const float *scales, *offsets;
} resize_wish;

typedef struct colour_conversion colour_conversion;

typedef struct {
    const gpuj2k_image *image;
    rect region; /* on the reference grid */
    uint32_t reduce, layers;
    uint32_t channel_count;
    const uint32_t *selection; /* the image's channel for each one given; NULL for all in order */
    uint32_t x_step, y_step;   /* the subsampling that all channels are brought to; 0 for none */
    bool is_raw, accepts_partial;
    gpuj2k_sign sign;
    gpuj2k_colour_space colour_space;    /* of the image's first channels, before any conversion */
    const colour_conversion *conversion; /* or NULL */
    uint32_t converted_channels;         /* how many of the first go through a matrix together */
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

uint32_t request_available_channels(const request *wish);
/* One of the image's channels, in the numbering that the selection uses, with the view's sign. */
image_channel request_channel(const request *wish, uint32_t index);
/* Whether that sign differs from the file's, so that some of the channel's samples wrap. */
bool request_rereads(const request *wish, uint32_t index);
/* Whether a small error in a component's samples can make a large one in the output, as it does in
 * a palette's index or a sample that wraps. */
bool request_needs_exactly(const request *wish, uint32_t component);

static inline bool request_converts(const request *wish, uint32_t output) {
    return request_selects(wish, output) < wish->converted_channels;
}

/* The image's channels from which an output is made. */
typedef struct {
    uint32_t first, end;
} channel_span;

static inline channel_span request_inputs(const request *wish, uint32_t output) {
    const uint32_t own = request_selects(wish, output);
    return request_converts(wish, output) ? (channel_span){0, wish->converted_channels}
                                          : (channel_span){own, own + 1};
}

/* An output, with the depth and sign that the caller gets. */
image_channel request_output(const request *wish, uint32_t output);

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

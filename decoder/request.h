/* A request is a caller's view of an image, once it has been checked (decoder/view.h). It says
 * which channels the caller gets, and which samples each of them needs.
 *
 * Three things are numbered. A *component* is what the codestream holds. A *channel* is what the
 * JP2 header makes of the components, by a palette or another order. An *output* is a channel
 * that the caller has selected. Areas start on the reference grid (T.800 B.2), and shrink by a
 * component's subsampling and by `reduce`. */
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
} resize_request;

typedef struct colour_conversion colour_conversion;

typedef struct {
    const gpuj2k_image *image;
    rect region; /* on the reference grid */
    uint32_t reduce, layers;
    uint32_t channel_count;
    const uint32_t *selection; /* the image's channel for each one given; NULL for all in order */
    uint32_t x_step, y_step;   /* the subsampling that all channels are brought to; 0 for none */
    bool is_raw, accepts_partial, keeps_colour_transform;
    gpuj2k_sign sign;
    gpuj2k_colour_space colour_space; /* of the image's first channels, before any conversion */
    gpuj2k_colour_space given_colour_space; /* of the outputs, in their order, if one is true */
    const colour_conversion *conversion;    /* or NULL */
    uint32_t converted_channels;            /* how many of the first go through a matrix together */
    gpuj2k_rgb xyz_to;                      /* then they are X'Y'Z', and there is no `conversion` */
    resize_request resize;
} decode_request;

static inline bool request_resizes(const decode_request *request) { return request->resize.width; }

static inline uint32_t request_selects(const decode_request *request, uint32_t output) {
    return request->selection ? request->selection[output] : output;
}

uint32_t request_available_channels(const decode_request *request);
/* One of the image's channels, in the numbering that the selection uses, with the view's sign. */
image_channel request_channel(const decode_request *request, uint32_t index);
/* Whether that sign differs from the file's, so that some of the channel's samples wrap. */
bool request_rereads(const decode_request *request, uint32_t index);
/* Whether a small error in a component's samples can make a large one in the output, as it does in
 * a palette's index or a sample that wraps. */
bool request_needs_exactly(const decode_request *request, uint32_t component);

static inline bool request_converts(const decode_request *request, uint32_t output) {
    return request_selects(request, output) < request->converted_channels;
}

/* The image's channels from which an output is made. */
typedef struct {
    uint32_t first, end;
} channel_span;

static inline channel_span request_inputs(const decode_request *request, uint32_t output) {
    const uint32_t own = request_selects(request, output);
    return request_converts(request, output) ? (channel_span){0, request->converted_channels}
                                             : (channel_span){own, own + 1};
}

/* An output, with the depth and sign that the caller gets. */
image_channel request_output(const decode_request *request, uint32_t output);

/* What a portion of the region covers of an output channel, and what it needs of a component. */
rect request_output_area(const decode_request *request, uint32_t output, rect portion);
rect request_source_area(const decode_request *request, uint32_t component, rect portion);
bool request_upsamples(const decode_request *request, uint32_t component);
/* The whole of an output as the caller gets it, after any resizing. */
rect request_given_area(const decode_request *request, uint32_t output);

gpuj2k_sample_type smallest_type_for(image_channel channel);
/* Describes the output as packed and interleaved, in the smallest type. */
gpuj2k_pixels request_shape(const decode_request *request);
gpuj2k_plane request_plane(const decode_request *request, uint32_t output);

#endif

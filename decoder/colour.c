/* Every conversion for display is a matrix and an offset. Its weights are worked out here, in
 * fixed point, so that all back ends take the same integer steps. The results have the depth and
 * sign of the first channel. A signed channel stands for the unsigned one less half of its range.
 */
#include "decoder/colour.h"

#include <math.h>

#include "container/boxes/jp2_colour.h"

typedef struct {
    double red_from_cr, green_from_cb, green_from_cr, blue_from_cb;
} chroma_weights;

static const chroma_weights bt601 = {1.402, -0.344136, -0.714136, 1.772}; /* as sYCC has them */
static const chroma_weights bt709 = {1.5748, -0.187324, -0.468124, 1.8556};

struct colour_conversion {
    uint32_t enumerated;
    gpuj2k_colour_space result;
    const chroma_weights *chroma; /* NULL for a single channel */
    bool has_studio_range, inverts;
};

static const colour_conversion conversions[] =
    {/* T.801 table M.25 */
     {ENUMERATED_WHITE_IS_0, GPUJ2K_COLOUR_GREY, NULL, false, true},
     {ENUMERATED_BLACK_IS_0, GPUJ2K_COLOUR_GREY, NULL, false, false},
     {ENUMERATED_REC709, GPUJ2K_COLOUR_SRGB, &bt709, true, false},
     {ENUMERATED_VIDEO_YCC, GPUJ2K_COLOUR_SRGB, &bt601, true, false},
     {ENUMERATED_REC601, GPUJ2K_COLOUR_SRGB, &bt601, true, false},
     {ENUMERATED_FULL_YCC, GPUJ2K_COLOUR_SRGB, &bt601, false, false},
     {ENUMERATED_SYCC, GPUJ2K_COLOUR_SRGB, &bt601, false, false},
     {ENUMERATED_ESYCC, GPUJ2K_COLOUR_SRGB, &bt601, false, false},
     {ENUMERATED_YCCK, GPUJ2K_COLOUR_CMYK, &bt601, false, true}};

static const colour_conversion *conversion_from(gpuj2k_colour_space space, uint32_t enumerated) {
    if (space == GPUJ2K_COLOUR_SYCC || space == GPUJ2K_COLOUR_REC709)
        enumerated = space == GPUJ2K_COLOUR_SYCC ? ENUMERATED_SYCC : ENUMERATED_REC709;
    else if (space != GPUJ2K_COLOUR_OTHER)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (conversions[i].enumerated == enumerated)
            return &conversions[i];
    return NULL;
}

/* A fourth component beside subsampled chroma is an alpha, or another band of the full size. */
static gpuj2k_colour_space space_of_file(const gpuj2k_image *image) {
    const image_size *size = &image->stream->size;
    const component_size *c = size->components;
    if (image->header.colour_space || image->header.palette_entries)
        return image->header.colour_space;
    const bool has_full_fourth =
        size->component_count == 4 && c[3].x_step == c[0].x_step && c[3].y_step == c[0].y_step;
    return (size->component_count == YCC_CHANNELS || has_full_fourth) && has_subsampled_chroma(size)
               ? GPUJ2K_COLOUR_SYCC
               : GPUJ2K_COLOUR_UNKNOWN;
}

/* A space that we do not know is taken to describe every channel but the alphas. */
static uint32_t count_colours(const decode_request *request) {
    const jp2_header *header = &request->image->header;
    uint32_t count = colours_in_space(request->colour_space, &header->metadata);
    if (count)
        return count;
    while (count < header->channel_count && !header->channels[count].alpha)
        count++;
    return count;
}

/* Whether the channels that the view chooses from start with the space's colours. Raw components
 * are in the file's colour space only if no palette or channel order comes between. */
static bool starts_with_colours(const decode_request *request, bool is_files_space) {
    const image_channel *mapped = request->image->header.channels;
    const uint32_t colours = count_colours(request);
    if (colours > request_available_channels(request) ||
        (is_files_space && colours > request->image->header.channel_count))
        return false;
    bool starts = true;
    for (uint32_t i = 0; starts && i < colours; i++)
        starts =
            !request_channel(request, i).alpha &&
            !(is_files_space && request->is_raw && (mapped[i].palette || mapped[i].component != i));
    return starts;
}

static gpuj2k_colour_space colour_space_given(const decode_request *request) {
    const uint32_t colours = request->colour_space ? count_colours(request) : 0;
    for (uint32_t i = 0; i < colours; i++)
        if (i == request->channel_count || request_selects(request, i) != i)
            return GPUJ2K_COLOUR_UNKNOWN;
    return request->conversion ? request->conversion->result : request->colour_space;
}

bool colour_init(decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    const uint32_t named = view->colour_space;
    if (named > GPUJ2K_COLOUR_SYCC && named != GPUJ2K_COLOUR_REC709)
        return fail(why, named > GPUJ2K_COLOUR_REC709 ? GPUJ2K_E_UNSUPPORTED : GPUJ2K_E_ARGUMENT,
                    "a view's colour space is sRGB, grey, sYCC or Rec. 709");
    request->colour_space = named ? named : space_of_file(request->image);
    if (!starts_with_colours(request, !named)) {
        if (named)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "the image lacks the %u colour channels of the colour space asked for",
                        count_colours(request));
        request->colour_space = GPUJ2K_COLOUR_UNKNOWN;
    }
    if ((view->flags & GPUJ2K_FOR_DISPLAY) && (named || !request->is_raw))
        request->conversion = conversion_from(
            request->colour_space, request->image->header.metadata.enumerated_colour_space);
    const colour_conversion *how = request->conversion;
    request->converted_channels = !how ? 0 : how->chroma ? YCC_CHANNELS : how->inverts;
    request->given_colour_space = colour_space_given(request);
    return true;
}

typedef struct {
    int64_t lowest, highest;
    int64_t zero; /* the value for black, or for no colour */
    double span;  /* of a signal that runs from 0 to 1, or from -1/2 to 1/2 */
} signal_range;

/* In the studio range of BT.601 and BT.709, eight bits have black at 16, 219 steps of luma and
 * 224 of chroma. Further bits are fractions of those. */
static signal_range range_of(image_channel channel, bool is_chroma, bool has_studio_range) {
    const int64_t values = (int64_t)1 << channel.bits, lowest = channel.is_signed ? -values / 2 : 0;
    const int64_t black = has_studio_range ? 16 * values / 256 : 0;
    return (signal_range){lowest, lowest + values - 1, lowest + (is_chroma ? values / 2 : black),
                          has_studio_range ? (is_chroma ? 224.0 : 219.0) * (double)values / 256
                                           : (double)(values - 1)};
}

colour_matrix colour_matrix_of(const decode_request *request) {
    const colour_conversion *how = request->conversion;
    const chroma_weights chroma = how->chroma ? *how->chroma : (chroma_weights){0};
    const double weights[YCC_CHANNELS][YCC_CHANNELS] = {
        {1, 0, chroma.red_from_cr},
        {1, chroma.green_from_cb, chroma.green_from_cr},
        {1, chroma.blue_from_cb, 0}};
    const signal_range result = range_of(request_channel(request, 0), false, false);
    const int64_t one = (int64_t)1 << MATRIX_FRACTION_BITS;
    colour_matrix matrix = {0};
    for (uint32_t row = 0; row < request->converted_channels; row++) {
        matrix.offsets[row] = (how->inverts ? result.highest : result.lowest) * one + one / 2;
        for (uint32_t c = 0; c < request->converted_channels; c++) {
            const signal_range from =
                range_of(request_channel(request, c), c > 0, how->has_studio_range);
            const double weight = weights[row][c] * (double)one * (result.span / from.span);
            const int64_t size = (int64_t)(fabs(weight) + 0.5);
            matrix.weights[row][c] = (weight < 0) == how->inverts ? size : -size;
            matrix.offsets[row] -= matrix.weights[row][c] * from.zero;
        }
    }
    return matrix;
}

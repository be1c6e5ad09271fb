/* Images as int32 planes: the form in which every codec's samples are compared. */
#ifndef KIT_PLANAR_H
#define KIT_PLANAR_H

#include <gpuj2k/gpuj2k.h>

#include "kit/basics.h"

typedef struct {
    uint32_t width, height, bits;
    uint32_t x_subsampling, y_subsampling;
    bool is_signed;
    bool is_exact; /* to be coded without loss, and to be matched with no tolerance */
    int32_t *samples;
} planar_channel;

typedef struct {
    uint32_t width, height; /* on the reference grid */
    uint32_t count;
    planar_channel *channels;
} planar;

typedef struct {
    uint32_t peak;
    double mean_square;
} distance;

typedef struct { /* a planar image in the layout that a caller of gpuj2k would have */
    gpuj2k_pixels pixels;
    gpuj2k_plane *planes;
    gpuj2k_channel *channels; /* if any is exact */
} packed;

/* A float is held as the signed integer with its bits. */
static inline bool type_is_signed(uint32_t sample_type) {
    return sample_type != GPUJ2K_U8 && sample_type != GPUJ2K_U16 && sample_type != GPUJ2K_U32;
}

static inline size_t channel_area(const planar_channel *channel) {
    return (size_t)channel->width * channel->height;
}

static inline int32_t channel_lowest(const planar_channel *channel) {
    return channel->is_signed ? -(1 << (channel->bits - 1)) : 0;
}

static inline int32_t channel_highest(const planar_channel *channel) {
    return channel_lowest(channel) + (int32_t)((1U << channel->bits) - 1);
}

/* The samples of a channel between two positions on the reference grid (T.800 B.2). */
static inline uint32_t sampled_length(uint32_t origin, uint32_t length, uint32_t subsampling) {
    return divide_up(origin + length, subsampling) - divide_up(origin, subsampling);
}

/* Adds a zeroed channel of the given shape. */
planar_channel *planar_add(planar *image, planar_channel shape);
/* The view's region of a whole image that was decoded at the view's resolution. */
planar planar_crop_to_view(const planar *whole, const gpuj2k_coding *coding,
                           const gpuj2k_view *view);
void planar_free(planar *image);
/* Takes depth and sign from the description: its bits, and whether its sample type is signed. */
planar planar_from_pixels(const gpuj2k_pixels *pixels);
/* Interleaved in the smallest type if the channels are alike, and otherwise planes that borrow
 * the image's samples. */
packed planar_pack(const planar *image);
void packed_free(packed *image);
/* What compression ratios are measured against. */
uint64_t planar_raw_bytes(const planar *image);

/* Whether size, depth and sign agree. */
bool channel_has_shape(const planar_channel *channel, const planar_channel *shape, phrase *why);
/* The channels must be of one size. */
distance channel_distance(const planar_channel *a, const planar_channel *b);
/* Whether sizes, depths and signs agree and no sample is further off than the tolerance. */
bool planar_matches(const planar *found, const planar *expected, uint32_t tolerance, phrase *why);
/* Over all channels, against the first one's full range. The shapes must agree. */
double planar_psnr(const planar *a, const planar *b);

#endif

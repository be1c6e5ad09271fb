/* What a picture's samples mean. One description travels with them from input to output:
 *
 *   a reader fills it in, and accounts for everything in its file;
 *   each operation (operations.h) turns it into the description of its result, or refuses;
 *   each format says what it can hold, and features.c alone decides: carry, warn or refuse.
 *
 * So a new format or operation cannot lose something by forgetting it. */
#ifndef IMAGEIO_DESCRIPTION_DESCRIPTION_H
#define IMAGEIO_DESCRIPTION_DESCRIPTION_H

#include "gpuj2k/gpuj2k.h"
#include "imageio/description/floats.h"
#include "imageio/files/text.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How samples lie in memory: packed, interleaved, and in the one type that holds every channel. */
typedef struct {
    uint32_t width, height, components;
    uint32_t bits;
    bool is_signed, is_float; /* floats have 16 or 32 bits, and count as signed */
} picture_shape;

static inline uint32_t bytes_for_bits(uint32_t bits) { return bits <= 8 ? 1 : bits <= 16 ? 2 : 4; }
static inline size_t shape_row_samples(const picture_shape *shape) {
    return (size_t)shape->width * shape->components;
}
static inline size_t shape_row_bytes(const picture_shape *shape) {
    return shape_row_samples(shape) * bytes_for_bits(shape->bits);
}
static inline uint64_t shape_bytes(const picture_shape *shape) {
    return (uint64_t)shape_row_bytes(shape) * shape->height;
}
bool sample_type_is_signed(uint32_t sample_type);
static inline bool sample_type_is_float(uint32_t sample_type) {
    return sample_type == GPUJ2K_F16 || sample_type == GPUJ2K_F32;
}
/* Of packed samples that fill their type. */
picture_shape shape_of_pixels(const gpuj2k_pixels *pixels);
gpuj2k_pixels pixels_of_shape(const picture_shape *shape); /* with no data yet */

/* The colours, or the index that stands for them, always come first. */
typedef enum {
    ROLE_OTHER, /* a band that is not shown, such as infrared */
    ROLE_COLOUR,
    ROLE_INDEX, /* into the palette */
    ROLE_ALPHA,
    ROLE_PREMULTIPLIED_ALPHA,
    ROLE_MASK,       /* 0 where the pixel is missing in every channel */
    ROLE_NODATA_MASK /* 0 where the channels that name it have their NoData value */
} channel_role;

/* What fills the spare bits when samples are stored at a greater depth than their own. */
typedef enum {
    PADDING_REPEATED, /* the high bits again, below them */
    PADDING_SCALED,   /* likewise, but by multiplying and rounding */
    PADDING_ZEROS,    /* below them */
    PADDING_ABOVE,    /* the values are as they were */
    PADDING_DATA,     /* nothing that follows from the other bits, so all must be kept */
    PADDING_UNKNOWN   /* below them; only the samples can tell which of these */
} sample_padding;

#define NO_PIXEL_IS_MISSING UINT32_MAX

typedef struct {
    channel_role role;
    uint32_t bits;
    bool is_signed, is_float;
    bool is_exact; /* it has two levels, which loss would blur */
    const char *name, *unit;
    const char
        *interpretation;  /* GDAL's word for a band's colour, where the role does not say it */
    double scale, offset; /* a sample stands for sample * scale + offset */
    uint32_t maximum;     /* the sample that is full brightness, if not the largest; or 0 */
    bool has_nodata;
    double nodata;
    /* 0 if the missing pixels hold the NoData value. Otherwise no sample does on purpose, and this
     * is the channel that marks them, or NO_PIXEL_IS_MISSING. */
    uint32_t nodata_mask;
    uint32_t claimed_bits; /* the file says that only so many count; or 0 */
    uint32_t stored_bits;  /* the depth that it was narrowed from, and goes back to; or 0 */
    sample_padding padding;
} channel_description;

typedef enum {
    COLOUR_UNSTATED, /* shown as RGB if there are three colours, and as grey if there is one */
    COLOUR_GREY,
    COLOUR_RGB,
    COLOUR_SYCC,
    COLOUR_REC709,
    COLOUR_CMYK,
    COLOUR_LAB,  /* CIE L*a*b* under D50, with TIFF's ranges; a* and b* have an offset of half */
    COLOUR_INKS, /* spot inks, which the channels name */
    COLOUR_OTHER /* one that only JPEG 2000 can name */
} colour_model;

typedef struct {
    uint32_t entries, columns; /* entry e of column c is values[c * entries + e] */
    const int32_t *values;
    const gpuj2k_channel *channels;
    sample_padding padding; /* of 8-bit entries in a TIFF file's 16 */
} picture_palette;

typedef enum {
    BLOCK_ICC,
    BLOCK_XMP,
    BLOCK_EXIF, /* a TIFF structure with no image */
    BLOCK_IPTC,
    BLOCK_GEOTIFF, /* the position on Earth: a TIFF file of one pixel, as GeoJP2 stores it */
    BLOCK_KINDS
} block_kind;

typedef enum {
    ATTACHED_TEXT, /* a named UTF-8 value: PNG text, or an item of GDAL's metadata */
    ATTACHED_COMMENT,
    ATTACHED_BINARY_COMMENT,
    ATTACHED_BOX,          /* the name is its type */
    ATTACHED_POSITION_BOX, /* GMLJP2, whose position is in BLOCK_GEOTIFF too */
    /* Something in the file that the reader could not take in. The name says what. */
    ATTACHED_UNREAD,
    ATTACHED_UNREAD_POSITION, /* the same, for georeferencing */
    ATTACHED_UNREAD_NEEDED    /* the same, where the samples may be misread without it */
} attachment_kind;

#define WHOLE_PICTURE UINT32_MAX

typedef struct {
    attachment_kind kind;
    const char *name, *domain, *role; /* the last two are GDAL's, and may be NULL */
    uint32_t channel;                 /* or WHOLE_PICTURE */
    blob value;
} attachment;

#define METRES_PER_INCH 0.0254

typedef struct {
    double x, y; /* pixels per metre, or 0 */
} pixel_density;

typedef struct {
    uint32_t width, height, channel_count;
    channel_description *channels;
    bool is_subsampled; /* the channels differ in size, so they have no rows in common */

    /* A value for each channel: a pixel that has them all is missing. It soon becomes a mask. */
    double *joint_nodata;

    colour_model colour;
    bool is_cinema;             /* so colours that are not stated are X'Y'Z' */
    uint32_t enumerated_colour; /* for COLOUR_OTHER, as in gpuj2k_metadata */
    blob colour_parameters;
    uint8_t code_points[4]; /* ITU-T H.273, as PNG's cICP gives them; or zeros */
    picture_palette palette;
    bool was_white_zero; /* the grey was inverted on reading, and TIFF inverts it back */
    bool is_chosen;      /* the user picked the channels, so any three may be shown as RGB */

    pixel_density capture, display;
    bool has_no_unit; /* so they give only the pixels' aspect */
    blob blocks[BLOCK_KINDS];
    bool has_xmp_as_xml; /* JPEG 2000 keeps it in an XML box, and not in its uuid box */
    attachment *attachments;
    size_t attachment_count, attachment_capacity;

    memory_pool memory; /* owns all that the fields point to */
} description;

/* Starts with channels that are all alike, and colours that are not stated. */
bool description_start(description *picture, const picture_shape *shape, remarks *notes);
void description_free(description *picture);
picture_shape description_shape(const description *picture);
size_t description_metadata_bytes(const description *picture);

/* Makes the first channels the model's colours and the rest plain bands, sparing alpha and masks.
 * `count` is for the models that have no number of their own. False if there are too few. */
bool description_set_colour(description *picture, colour_model colour, uint32_t count);
bool has_one_depth(const description *picture); /* and one sign and kind */
bool has_floats(const description *picture);
/* One of a channel's planes. */
picture_shape shape_of_channel(const description *picture, uint32_t channel);
/* The first alpha, which is all that JPEG 2000 can mark; none if the palette has one, or if there
 * is none: then the channel count. */
uint32_t opacity_channel(const description *picture);
uint32_t count_role(const description *picture, channel_role role);
channel_description plain_channel(channel_role role, uint32_t bits);
/* A mask to add to the picture. Among floats it is one too, so that one type holds them all. */
channel_description mask_channel(const description *picture);
/* What a mask of this depth has where there is a pixel. */
static inline int64_t valid_mark(uint32_t bits, bool is_float) {
    return is_float ? float_of_value(1, bits) : 1;
}
bool add_channels(description *picture, channel_description each, uint32_t count, remarks *notes);
/* Keeps the listed channels, or with no list the first ones, and takes their attachments along. */
bool keep_channels(description *picture, const uint32_t *sources, uint32_t count, remarks *notes);

/* Makes the first channel an index, and gives the values to fill in: RGB, then any alpha. */
int32_t *start_palette(description *picture, uint32_t entries, uint32_t columns, uint32_t bits,
                       remarks *notes);

static inline bool has_palette(const description *picture) { return picture->palette.entries > 0; }
static inline bool role_is_alpha(channel_role role) {
    return role == ROLE_ALPHA || role == ROLE_PREMULTIPLIED_ALPHA;
}
static inline channel_role role_of_alpha(uint32_t alpha) {
    return alpha == GPUJ2K_ALPHA_STRAIGHT ? ROLE_ALPHA
           : alpha                        ? ROLE_PREMULTIPLIED_ALPHA
                                          : ROLE_OTHER;
}
static inline bool role_is_mask(channel_role role) {
    return role == ROLE_MASK || role == ROLE_NODATA_MASK;
}
static inline int64_t lowest_sample(const channel_description *channel) {
    return channel->is_signed ? -((int64_t)1 << (channel->bits - 1)) : 0;
}
static inline int64_t highest_sample(const channel_description *channel) {
    return lowest_sample(channel) + ((int64_t)1 << channel->bits) - 1;
}
static inline bool has_scale(const channel_description *channel) {
    return channel->scale != 1 || channel->offset != 0;
}
/* Whether it has a NoData value that a sample can take. */
bool nodata_is_sample(const channel_description *channel);
/* The sample that has it. */
static inline int64_t nodata_sample(const channel_description *channel) {
    return channel->is_float ? float_of_value(channel->nodata, channel->bits)
                             : (int64_t)channel->nodata;
}
/* What a valid sample becomes if it would otherwise be taken for NoData. */
static inline int64_t next_valid_sample(const channel_description *channel) {
    const int64_t nodata = nodata_sample(channel);
    if (channel->is_float) /* towards 0, since the largest float is a usual choice */
        return nodata & highest_sample(channel) ? nodata - 1 : nodata + 1;
    return nodata < highest_sample(channel) ? nodata + 1 : nodata - 1;
}
static inline pixel_density density_of(const description *picture) {
    return picture->capture.x > 0 && picture->capture.y > 0 ? picture->capture : picture->display;
}
/* Makes the first channel's NoData value and scale true of its samples once they are inverted. */
void follow_inversion(description *picture);
typedef struct {
    uint32_t x, y;
} aspect_ratio;

/* Small whole numbers in the same proportion, or very nearly. */
aspect_ratio aspect_ratio_of(pixel_density density);
/* Takes pixels per metre or, with no unit, any two numbers in their proportion. */
void set_density(description *picture, double x, double y, bool has_unit);

/* These copy what they are given. */
bool set_block(description *picture, block_kind kind, const void *data, size_t size,
               remarks *notes);
bool attach(description *picture, attachment item, remarks *notes);
/* The name is Latin-1. */
bool attach_text(description *picture, const char *name, const char *encoding, const void *value,
                 size_t size, remarks *notes);
__attribute__((format(printf, 4, 5))) bool attach_unread(description *picture, attachment_kind kind,
                                                         remarks *notes, const char *format, ...);
void detach_if(description *picture, bool goes(const attachment *item, const void *key),
               const void *key);
void detach(description *picture, attachment_kind kind);

#ifdef __cplusplus
}
#endif
#endif

/* ICC profiles are carried, and applied only on request. They are also the one way that every
 * format has of naming a colour space, so other statements of one are turned into a profile. */
#ifndef IMAGEIO_METADATA_ICC_H
#define IMAGEIO_METADATA_ICC_H

#include "imageio/description/description.h"

typedef struct {
    double white[2], primaries[3][2]; /* CIE x and y */
} chromaticities;

extern const chromaticities srgb_chromaticities;
const chromaticities *primaries_of_code(uint32_t code); /* of ITU-T H.273, table 2; or NULL */

typedef struct { /* from samples to light: a table, or else a power, or else sRGB's curve */
    const uint16_t *tables[3];
    uint32_t entries;
    double gamma;
} transfer_curve;

/* These set the profile of a grey or RGB picture, unless what they are given is sRGB. */
bool icc_describe(description *picture, const chromaticities *colours, const transfer_curve *curve,
                  remarks *notes);
enum { TRANSFER_SRGB = 13, TRANSFER_PQ = 16, TRANSFER_HLG = 18 }; /* ITU-T H.273, table 3 */
/* The primaries, transfer, matrix and range of ITU-T H.273. A profile that is there stays. */
bool icc_describe_code_points(description *picture, const uint8_t points[4], remarks *notes);

/* COLOUR_UNSTATED if it is no profile of grey, RGB, CMYK or Lab. */
colour_model icc_colour_model(const blob *profile);
/* Sets the profile, or notes it as unread if it is not one for the picture's colours. That of
 * X'Y'Z' makes the picture a cinema frame. */
bool icc_take(description *picture, const void *data, size_t size, remarks *notes);
/* Sets the profile that marks X'Y'Z'. */
bool icc_describe_cinema(description *picture, remarks *notes);
/* Drops the profile, and every other statement of what the colours look like. */
bool icc_forget(description *picture, remarks *notes);
/* Whether leaving it out would change no colour visibly. */
bool icc_is_like_srgb(const blob *profile);

#endif

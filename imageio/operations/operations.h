/* What can be done to a picture. Each operation turns a description into that of its result, or
 * refuses. One that changes samples also adds its step to a conversion; where that may be NULL,
 * NULL means that the codec does the work. */
#ifndef IMAGEIO_OPERATIONS_OPERATIONS_H
#define IMAGEIO_OPERATIONS_OPERATIONS_H

#include "imageio/rows/survey.h"

enum { DEEPEST_CODED_BITS = 28 }; /* that libgpuj2k codes with loss, and that most decoders read */

/* ---- channels.c ----------------------------------------------------------------------------- */

typedef struct {           /* what the user knows and the file does not say */
    uint32_t sign;         /* gpuj2k_sign */
    uint32_t colour_space; /* gpuj2k_colour_space */
    bool last_is_alpha;
    bool ignores_nodata;
} corrections;

/* All but the sign, which changes samples. */
bool relabel(description *picture, const corrections *known, remarks *notes);
bool reinterpret_sign(description *picture, conversion *rows, uint32_t sign);
/* A mask that is not listed comes along. `rows` may be NULL if there is none. */
bool choose_channels(description *picture, conversion *rows, const uint32_t *listed, uint32_t count,
                     remarks *notes);
/* NoData among the indices becomes a mask. `rows` may be NULL if there is none. */
bool expand_palette(description *picture, conversion *rows, remarks *notes);
/* Tells the user of that. It is no loss to one who asked for less than the whole picture. */
void note_expansion(remarks *notes, bool is_loss);
/* For a format that has no masks. Does nothing if there is an alpha channel already. */
void mask_becomes_alpha(description *picture);
/* For formats in which a sample must not pass a stated maximum or the palette's end. */
bool clamp_to_stated_range(description *picture, conversion *rows);

/* ---- depth.c -------------------------------------------------------------------------------- */

bool narrowing_needs_survey(const description *picture);
/* Drops the bits that hold nothing. With `spares_nodata`, a NoData value that a pixel has always
 * stays in range; without, the caller must mask such pixels. */
bool narrow(description *picture, conversion *rows, const survey *found, bool spares_nodata);
/* For a format whose white is always the depth's largest value. */
bool scale_to_full_range(description *picture, conversion *rows);
/* Takes every channel to its highest bits. */
bool keep_high_bits(description *picture, conversion *rows, uint32_t bits);

typedef enum { /* alpha is always scaled, so that opaque stays opaque; plain bands never are */
               WIDEN_COLOURS,       /* the format's white is the depth's largest value */
               WIDEN_KEEPING_VALUES /* colours are scaled only to match each other, and a mask stays
                                       apart */
} widening;

/* Gives every channel the same depth and sign, and notes how to undo that. */
bool widen(description *picture, conversion *rows, uint32_t bits, widening how);

/* ---- srgb.c and fewer_bits.c ---------------------------------------------------------------- */

/* Grey stays grey. A picture that states no colour space is taken to be sRGB already. */
bool convert_to_srgb(description *picture, conversion *rows);
/* Scales each deeper channel's whole range to the depth. NoData and scales follow. */
bool scale_to_fewer_bits(description *picture, conversion *rows, uint32_t bits);

/* ---- cinema_colours.c ----------------------------------------------------------------------- */

enum { CINEMA_BITS = 12 };

bool has_cinema_colours(const description *picture);
/* To X'Y'Z' of CINEMA_BITS, and from it to sRGB. With no rows, the codec converts the samples, and
 * the description keeps their depth. */
bool convert_to_cinema(description *picture, conversion *rows, gpuj2k_rgb source, remarks *notes);
bool convert_from_cinema(description *picture, conversion *rows, remarks *notes);

/* ---- nodata.c ------------------------------------------------------------------------------- */

/* Whether any channel marks its missing pixels by a value that loss would change. */
bool has_nodata_samples(const description *picture);
/* The first step of any conversion: NoData that takes all channels together becomes a mask. */
bool mask_joint_nodata(description *picture, conversion *rows);
/* For a user who wants all pixels treated alike. */
bool drop_masks(description *picture, conversion *rows);
/* Moves what NoData values say into masks, and fills the holes with values that code cheaply.
 * Without loss, that is needed only for a value that narrowing left out of range. */
bool mask_nodata(description *picture, conversion *rows, const survey *found, bool is_lossy);
/* The way back. A valid sample that loss has turned into the NoData value moves off it by one. */
bool restore_nodata(description *picture, conversion *rows);

/* ---- grid.c and resample.c ------------------------------------------------------------------ */

typedef struct {
    uint32_t size;      /* in new pixels */
    double start, step; /* old position = start + step * new position, from the pixels' corner */
} grid_axis;

/* Makes the resolution and the position those of the new grid. */
void regrid(description *picture, grid_axis across, grid_axis down, remarks *notes);
/* These drop statements about the samples as they were: their values, or their arrangement too. */
void forget_statistics(description *picture);
void forget_sample_claims(description *picture);

enum { FILTER_AVERAGE = 100 }; /* beside gpuj2k_filter: the mean of the pixels that one covers */

/* Adds the step that makes each new pixel from valid samples alone, or else missing. It sets
 * the description's size, and leaves the rest to regrid. */
bool resample_valid(description *picture, conversion *rows, grid_axis across, grid_axis down,
                    uint32_t filter);

#endif

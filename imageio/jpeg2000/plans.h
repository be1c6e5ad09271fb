/* What has to happen to a picture on its way into JPEG 2000, out of it, or from one block coder to
 * the other. A plan is made from descriptions, before any sample moves: it leaves the description
 * of the result, and a conversion for whatever the codec does not do itself. */
#ifndef IMAGEIO_JPEG2000_PLANS_H
#define IMAGEIO_JPEG2000_PLANS_H

#include "imageio/jpeg2000/boxes.h"
#include "imageio/operations/operations.h"

typedef struct {
    corrections known;
    bool strips;         /* keep only what is needed to read the samples */
    bool keeps_metadata; /* in a crop or a smaller copy too */
    bool wants_srgb;     /* the colours are converted, through their profile */
    uint32_t most_bits;  /* deeper samples are scaled to this depth; or 0 */
    uint32_t xyz_from;   /* the gpuj2k_rgb of what is encoded for the cinema */
} meaning_options;

/* The changes that make a copy to look at, in either direction. */
static inline bool make_access_copy(description *described, conversion *rows,
                                    const meaning_options *meaning) {
    return (!meaning->wants_srgb || convert_to_srgb(described, rows)) &&
           (!meaning->most_bits || scale_to_fewer_bits(described, rows, meaning->most_bits));
}

static inline bool view_resizes(const gpuj2k_view *view) {
    return view->resize_width || view->resize_height;
}

/* ---- decoding.c ----------------------------------------------------------------------------- */

typedef struct {      /* must stay where it is */
    gpuj2k_view view; /* for the codec, which may have to give more than was asked for */
    frame decoded;    /* what that gives, with no memory yet */
    conversion rows;  /* from there to the output */
    description described;
} decoding_plan;

bool plan_decoding(decoding_plan *plan, const coded_file *coded, const gpuj2k_view *asked,
                   const meaning_options *meaning, const read_options *reading,
                   const write_options *form, remarks *notes);
/* The same for all the samples as picture_load would give them, in no format. */
bool plan_comparing(decoding_plan *plan, const coded_file *coded, bool for_display,
                    const read_options *reading, remarks *notes);
void decoding_plan_free(decoding_plan *plan);

/* ---- encoding.c ----------------------------------------------------------------------------- */

typedef struct {
    const meaning_options *meaning;
    bool is_boxed, is_lossy, is_cinema;
    bool is_imf;       /* so MXF will say what the colours are */
    bool samples_only; /* as in write_options */
    bool is_for_maps;  /* the position is stated as GMLJP2 too */
    /* The codec is given gpuj2k_coding.xyz_from, so the plan leaves RGB at its own depth. */
    bool codec_makes_xyz;
} encoding_goal;

/* Applies what the user said of the picture. Then a survey, if one is needed, and then the plan. */
bool prepare_encoding(description *described, const encoding_goal *goal, remarks *notes);
bool encoding_needs_survey(const description *described, const encoding_goal *goal);
/* Once it is planned: the largest error to ask of the codec, so that none is more than `max_error`
 * when the picture is decoded. That is one less where a valid sample could come back as the NoData
 * value, and then be moved off it the wrong way. */
uint32_t error_to_code(const description *described, const survey *found, uint32_t max_error);
/* `rows` has been started on the description. */
bool plan_encoding(description *described, conversion *rows, const survey *found,
                   const encoding_goal *goal, remarks *notes);
/* The same where no sample may change. */
bool plan_transcoding(description *described, const encoding_goal *goal, remarks *notes);

#endif

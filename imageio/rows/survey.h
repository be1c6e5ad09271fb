/* A look at every sample, for the choices that a header cannot settle. */
#ifndef IMAGEIO_ROWS_SURVEY_H
#define IMAGEIO_ROWS_SURVEY_H

#include "imageio/rows/conversion.h"

typedef struct {
    bool has_valid, has_missing;    /* samples that are not NoData, and that are */
    int64_t first, lowest, highest; /* of the valid ones */
    uint32_t paddings;              /* 1 << sample_padding, for each that explains all spare bits */
} channel_survey;

typedef struct {
    const description *picture;
    channel_survey *channels; /* NULL if there has been no survey */
    bool holes_differ;        /* the channels that have a NoData value miss different pixels */
    conversion rows;
} survey;

bool survey_start(survey *found, const description *picture, uint64_t max_bytes, remarks *notes);
static inline bool survey_rows(survey *found, const void *rows, uint32_t y, uint32_t count) {
    return convert_rows(&found->rows, rows, y, count, NULL);
}
void survey_free(survey *found);

#endif

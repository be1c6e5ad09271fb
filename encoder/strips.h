/* How an image is cut into groups of tiles, which are written one after the other, and into strips
 * of rows, which go through the stages one after the other. Most images are one group and one
 * strip. */
#ifndef ENCODER_STRIPS_H
#define ENCODER_STRIPS_H

#include "device/strips.h"
#include "encoder/file/parameters.h"

typedef struct {
    strip_rule strips;
    bool is_one_group;       /* otherwise each row of tiles is written as soon as it is coded */
    uint64_t retained_limit; /* the most coded bytes to hold on the host for one group */
} image_cuts;

image_cuts choose_cuts(const chunk *work, const encode_parameters *parameters);
/* The row after the last of the group that starts at this row. */
uint32_t group_end(const image_cuts *cuts, uint32_t start);

#endif

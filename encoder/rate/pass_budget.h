/* How deep each block is coded. With a target, passes that rate allocation would only throw away
 * are never coded, and HT blocks get a few sets around the plane where the target is forecast. */
#ifndef ENCODER_RATE_PASS_BUDGET_H
#define ENCODER_RATE_PASS_BUDGET_H

#include "encoder/file/parameters.h"
#include "encoder/rate/forecast.h"
#include "encoder/tier1.h"

typedef struct {
    size_forecast sizes;
    length_census *censuses; /* by rule, if a layer aims at an error */
    uint32_t coarseness;     /* of the last cleanup pass */
    uint32_t more_passes;    /* after it */
    uint32_t ht_sets;
    /* What the exact channels take of a cap. It is 0 until they have been coded: a forecast would
     * be far too high for a mask, and to aim too deep costs only time. */
    uint64_t exact_bytes;
    bool is_measuring;  /* one HT cleanup pass, only to learn its size */
    int32_t correction; /* the way that the coarseness has been moved since the forecast */
} coding_depth;

/* Whether the depth depends on the surveys of the whole image. */
bool depth_needs_forecast(const recipe *plan);
bool depth_needs_survey(const recipe *plan);

bool depth_init(coding_depth *depth, recipe *plan, arena *memory, diagnosis *why);
void depth_add_surveys(coding_depth *depth, const recipe *plan, const block_run *run);
/* May also scale the recipe's steps, and sets its layers' coding errors. */
void depth_choose(coding_depth *depth, recipe *plan);
/* Ends the measuring, with a better aim. */
void depth_calibrate(coding_depth *depth, recipe *plan, const tile_group *group);
/* Once the layers are assigned: whether the forecast missed, and the depth has been moved. */
bool depth_correct(coding_depth *depth, const recipe *plan, const tile_group *group);
double depth_uncoded_error(const coding_depth *depth, const recipe *plan);

/* Sets the passes of the run's blocks. */
void depth_apply(const coding_depth *depth, const recipe *plan, block_run *run);
/* About how many decisions the MQ coder has to make down to a plane. */
uint32_t coding_cost(const block_survey *survey, uint32_t top, uint32_t lowest_plane);

#endif

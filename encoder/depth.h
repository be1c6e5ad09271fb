/* How deep each block is coded. With a target, passes that rate allocation would only throw away
 * are never coded, and HT blocks get a few sets around the plane where the target is forecast. */
#ifndef ENCODER_DEPTH_H
#define ENCODER_DEPTH_H

#include "encoder/block_run.h"
#include "encoder/recipe.h"
#include "quant/forecast.h"

typedef struct {
    size_forecast sizes;
    length_census *censuses; /* by rule, if a layer aims at an error */
    uint32_t coarseness;
} coding_depth;

/* Whether the depth depends on the surveys of the whole image. */
bool depth_needs_forecast(const recipe *plan);
bool depth_needs_survey(const recipe *plan);

bool depth_init(coding_depth *depth, const recipe *plan, arena *memory, diagnosis *why);
void depth_add_surveys(coding_depth *depth, const recipe *plan, const block_run *run);
void depth_choose(coding_depth *depth, const recipe *plan);
double depth_uncoded_error(const coding_depth *depth, const recipe *plan);

/* Sets the passes of the run's blocks. */
void depth_apply(const coding_depth *depth, const recipe *plan, block_run *run);
/* About how many decisions the MQ coder has to make down to a plane. */
uint32_t coding_cost(const block_survey *survey, uint32_t top, uint32_t lowest_plane);

#endif

/* The pass budget: how many coding passes Tier-1 spends on each block.
 *
 * With a size or PSNR target, PCRD throws most passes away, and coding them would take most of
 * the time. So a forecast (encoder/rate/forecast.h) finds the plane at which the target will be
 * met, and blocks are coded only a little past it. One number, the coarseness, says that for all
 * bands. If PCRD then runs out of passes, the coarseness moves by a plane and the blocks are
 * coded again. The forecast never decides whether a cap holds.
 *
 * An HT block has no embedded stream. It is coded as a few alternative HT sets, each a cleanup
 * pass at one plane with two refinement passes, so a coarseness that is too fine must be
 * corrected as well.
 *
 * A large HT image under a cap is first tried *lean*, because the size of many blocks can be
 * foretold closely. A quarter of them, the *sample*, are measured. Then each block gets the one
 * cleanup pass that the cap is aimed at, and only the sample gets a SigProp to fill what is left.
 * If that aim misses, the image is coded again in full. */
#ifndef ENCODER_RATE_PASS_BUDGET_H
#define ENCODER_RATE_PASS_BUDGET_H

#include "container/packets/tile_group.h"
#include "encoder/file/parameters.h"
#include "encoder/rate/forecast.h"

typedef struct {
    size_forecast sizes, sample_sizes;
    length_histogram *histograms; /* by quantiser, for an error goal or visual tuning */
    uint32_t coarseness;          /* of the last cleanup pass */
    uint32_t more_passes;         /* after it */
    uint32_t ht_sets;
    /* What the exact channels take of a cap. It is 0 until they have been coded: a forecast would
     * be far too high for a mask, and to aim too deep costs only time. */
    uint64_t exact_bytes;
    double aim; /* the forecast size that the step is scaled to, or 0 */
    /* With a search, this takes the coarseness's place: each block ends at the plane where an error
     * of one step weighs nearest to this much. 0 for none. */
    double step_energy;
    double colour_energy; /* the same for the components after the luminance */
    bool is_lean;
    bool is_measuring;  /* one HT cleanup pass, only to learn its size */
    int32_t correction; /* the way that the coarseness was last moved since the forecast */
} pass_budget;

typedef struct { /* three arrays, side by side */
    encode_block *blocks;
    const block_origin *origins;
    const block_survey *surveys;
    uint32_t count;
} surveyed_blocks;

/* The first component's quantisers come first, and like components share them. */
static inline bool is_of_luminance(const encode_parameters *parameters, uint32_t quantiser) {
    return quantiser <= 3U * parameters->file.coding.components[0].style->levels;
}

/* Whether the budget depends on the surveys of the whole image. */
bool pass_budget_needs_forecast(const encode_parameters *parameters);
bool pass_budget_needs_survey(const encode_parameters *parameters);

bool pass_budget_init(pass_budget *budget, encode_parameters *parameters, arena *memory,
                      diagnosis *why);
void pass_budget_add_surveys(pass_budget *budget, const encode_parameters *parameters,
                             const surveyed_blocks *list);
/* May also scale the quantiser's steps. */
void pass_budget_choose(pass_budget *budget, encode_parameters *parameters);
/* Ends the measuring, with a better aim. */
void pass_budget_calibrate(pass_budget *budget, encode_parameters *parameters,
                           const tile_group *group);
/* Once the layers are assigned: whether the forecast missed, and the budget has been moved. */
bool pass_budget_correct(pass_budget *budget, encode_parameters *parameters,
                         const tile_group *group);
double pass_budget_uncoded_error(const pass_budget *budget, const encode_parameters *parameters);

/* What the search's aim (encoder/search/aim.h) needs, which moves the budget by itself. */
void pass_budget_follow(pass_budget *budget, encode_parameters *parameters, double coarseness,
                        double step_energy);
double pass_budget_error_at(const pass_budget *budget, const encode_parameters *parameters,
                            uint32_t coarseness);
/* What the caps leave for the lossy channels. */
uint64_t pass_budget_cap(const pass_budget *budget, const encode_parameters *parameters);
bool pass_budget_samples(uint32_t place);
void pass_budget_count_exact(pass_budget *budget, const encode_parameters *parameters,
                             const tile_group *group);
/* Sets one block's passes, from the plane below `top` down to a cleanup of `lowest`. */
void pass_budget_refit(const pass_budget *budget, const encode_parameters *parameters,
                       const surveyed_blocks *list, uint32_t index, uint32_t top, uint32_t lowest);

/* Sets the blocks' passes. False if a magnitude has more planes than its band. */
bool pass_budget_apply(const pass_budget *budget, const encode_parameters *parameters,
                       const surveyed_blocks *list);
/* About how many decisions the MQ coder has to make down to a plane. */
uint32_t coding_cost(const block_survey *survey, uint32_t top, uint32_t lowest_plane);

#endif

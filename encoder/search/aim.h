/* Aims the search (encoder/search/stage.h) at an image's cap or error goal.
 *
 * Indices that were chosen for one price are best when they are sent whole, so PCRD cannot be left
 * to find the size as it does at effort 1. One number, a coarseness between whole planes, sets the
 * price, the plane of each block and, where it may be scaled, the step. The image is searched and
 * coded at that coarseness, and its *natural size* is that of the passes that are worth the price.
 * If that misses the cap, the coarseness moves and the image is searched again. PCRD then only adds
 * or takes the last bytes, and it alone makes the cap hold.
 *
 * A cinema frame also has a cap on each component, which the luminance often reaches first. The aim
 * then *splits*: the colours get a finer coarseness of their own, to use what the luminance leaves.
 *
 * Where no coarseness suits, the aim gives up, and the image is coded as at effort 1. */
#ifndef ENCODER_SEARCH_AIM_H
#define ENCODER_SEARCH_AIM_H

#include "encoder/rate/pass_budget.h"

/* With fewer samples, a quarter of the blocks foretells too little of the rest. */
enum { FEWEST_LARGE_SAMPLES = 6000000 };

typedef struct {
    double coarseness;
    double miss; /* the natural size over the room for it, less 1 */
} aim_trial;

typedef struct { /* a miss of 0 stands for none */
    aim_trial too_fine, too_coarse;
} aim_bracket;

typedef struct {
    bool is_active;
    bool is_sampling; /* a large image is first measured on a quarter of its blocks */
    bool is_settled;  /* on the best of its trials for a cap */
    length_histogram luminance, colour; /* the first component and those like it; the others */
    double coarseness;
    double price;                           /* of a bit, in the image's squared error */
    double colour_price, colour_coarseness; /* the same, until the aim splits */
    double luminance_room;                  /* for its blocks' bytes; 0 until then */
    size_forecast luminance_sizes, colour_sizes;
    uint32_t trials, samplings, followings;
    aim_bracket bracket, colour_bracket;
    double best_coarseness, best_flaw;
    pass_budget plain; /* what effort 1 would have done */
    double plain_octaves;
    size_forecast sample_sizes;
    double unit_energy; /* of a step at coarseness 0 */
    double
        error_roots[COARSENESS_COUNT]; /* fourth roots of the forecast errors, for an error goal */
} search_aim;

bool search_is_wanted(const encode_parameters *parameters);
/* Before any step is scaled. With no cap and no error goal, this is all the aiming there is. */
void aim_init(search_aim *aim, const encode_parameters *parameters);
void aim_add_surveys(search_aim *aim, const encode_parameters *parameters,
                     const surveyed_blocks *list);
/* Once all are added: whether the image is flat between sharp edges, as drawings are, or
 * has next to no detail or no colour. Clipping and rounding can then undo what the search gains. */
bool aim_sees_drawing(const search_aim *aim);
/* Takes over from a budget that has been chosen, if the aim is active. */
void aim_start(search_aim *aim, pass_budget *budget, encode_parameters *parameters);
/* Ends the coding of a sample, with a better aim. */
void aim_calibrate(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                   const tile_group *group);
/* The error that is left once every coded pass is sent. */
double aim_uncoded_error(const search_aim *aim, const encode_parameters *parameters,
                         const tile_group *group);
/* Once the layers are assigned, which gave a file of this size: whether the blocks must be coded
 * again. */
bool aim_correct(search_aim *aim, pass_budget *budget, encode_parameters *parameters,
                 const tile_group *group, uint64_t file_size);

#endif

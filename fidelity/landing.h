/* The search for what PCRD must aim at, so that one layer lands just above its PSNR. */
#ifndef FIDELITY_LANDING_H
#define FIDELITY_LANDING_H

#include "encoder/file/parameters.h"

typedef struct {
    bool exists;
    layer_goal aim; /* what PCRD was told */
    uint64_t print; /* of the passes that it chose */
    double error;   /* of the decoded layer */
} landing_trial;

typedef enum {
    LANDING_MOVING,  /* the coding error is being searched */
    LANDING_SPARING, /* that leaps over the target, so it stays, and spare errors are added */
    LANDING_ENDED    /* any trial that meets the target will do */
} landing_phase;

typedef struct {
    const encode_parameters *parameters;
    layer_goal *goal;
    landing_phase phase;
    uint32_t spares;              /* how many of the goal's are settled */
    landing_trial last, best;     /* the best meets the target, with the largest error */
    landing_trial met, missed;    /* the latest of each kind for the number that is searched */
    uint32_t moves, measurements; /* in this phase */
    uint32_t repeats;             /* moves in a row that led to known passes */
    double stride;                /* the last move's factor */
} landing;

/* Gives the goal its first aim. */
void landing_start(landing *search, const encode_parameters *parameters, layer_goal *goal);
/* The trial that had these passes, or NULL if they must be measured. */
const landing_trial *landing_recall(const landing *search, uint64_t print);
/* Takes the outcome of the goal's aim, and moves it. False if the layer is to stay as it is, which
 * it is after a limited number of moves. */
bool landing_move(landing *search, uint64_t print, double error, bool is_layer_empty);
/* Whether the last trial had every pass, and still missed. */
bool landing_is_out_of_reach(const landing *search);

#endif

/* Tries whether a quantiser step can keep an image within its largest error. No block is coded. */
#ifndef FIDELITY_STEP_TRIAL_H
#define FIDELITY_STEP_TRIAL_H

#include "fidelity/error_plan.h"
#include "fidelity/original.h"

typedef struct {
    draft *file; /* whose parameters have the step */
    const channel_buffer
        *pixels;      /* the whole source in back-end memory, or NULL for a lone image */
    edit_list *edits; /* for each component: the repairs, if the step holds */
    arena *payer;     /* for those lists */
    bool holds;
    error_rows rows;
} step_trial;

/* The trials share their launches. It ends the queue's strip. */
void try_steps(const chunk *work, step_trial *trials, size_t count);

#endif

/* All that decides how an image is coded: a job's options, checked and worked out in full by
 * encoder/options.c. Only rate control changes them afterwards, by scaling the steps, setting
 * the layers' coding errors and lowering an effort that does not pay. */
#ifndef ENCODER_FILE_PARAMETERS_H
#define ENCODER_FILE_PARAMETERS_H

#include "container/codestream/marker_writer.h"
#include "pixel/layout.h"

#define NO_CAP UINT64_MAX

enum { COLOURS = 3, MOST_EFFORT = 3, SPARE_ERRORS = 6 };

typedef struct { /* how one band is quantised */
    float inverse_step;
    float surveyed_inverse_step; /* the same before rate control has scaled it */
    float weight;                /* squared error in the image per squared index */
    uint16_t number;             /* its place among all_quantisers */
    uint8_t magnitude_planes;
    uint8_t lead; /* see encoder/rate/forecast.h */
    uint8_t
        masking_length; /* surveyed indices of more bits hide errors: see encoder/rate/visual.h */
    bool is_exact;      /* then it has no weight and no lead */
} band_quantiser;

typedef struct {        /* what a block's work item does not say of it */
    uint32_t place;     /* in its group of tiles */
    uint16_t quantiser; /* the number of its band_quantiser */
    bool is_exact;
} block_origin;

typedef struct {
    uint64_t cap;        /* on the file up to this layer */
    double error;        /* the decoded image's weighted squared error to get down to; 0 for none */
    double coding_error; /* the share of it that the coefficients may cause; 0 takes every pass */
    /* Passes of any slope are then given back for each of these in turn. */
    double spare_errors[SPARE_ERRORS];
    bool is_capped; /* set by PCRD: a cap left no room for the passes that the error needs */
} layer_goal;

typedef struct {
    layer_goal *layers;
    uint64_t component_cap;
    bool has_targets;            /* which tie all tiles together */
    bool needs_slopes;           /* there are targets, or several layers */
    bool has_layer_targets;      /* the caller's own; otherwise only the last layer's cap binds */
    const uint8_t *layer_planes; /* as in gpuj2k_coding, or NULL */
} rate_goal;

typedef struct {   /* a change to one quantiser index of the outermost level: see encoder/edits.h */
    uint32_t x, y; /* among the component's samples, where that level's bands interleave */
    int32_t change;
} index_edit;

typedef LIST_OF(index_edit) edit_list; /* row by row */

typedef struct {
    file_plan file;
    rate_goal goal;
    band_quantiser **quantisers; /* [component][band_index]; like components share theirs */
    band_quantiser *all_quantisers;
    quantisation *all_steps;
    uint32_t quantiser_count, guard_bits, quality;
    uint32_t effort;       /* from 1 to MOST_EFFORT */
    uint32_t open_choices; /* see encoder/lossless/forms.h. With any, the pixels are read often */
    gpuj2k_tune tune;
    uint32_t max_error; /* 0 for none */
    /* What the search for it has chosen: the base step, and each component's edits. */
    double chosen_step;
    const edit_list *edits;
    double step_octaves;  /* by which the steps are scaled */
    bool has_fixed_steps; /* which rate control must not scale */
    /* Of a component with RGN. Its blocks are coded as ever, and the shift makes a decoder take
     * their planes for the top ones of a larger number, whose lower planes are zeros (T.800 H.1).
     */
    uint32_t raised_component, raised_planes;
    bool is_ht;
    bool is_reversible; /* the wavelet of the channels that are not exact */
    gpuj2k_pixels pixels;
    gpuj2k_rgb xyz_from; /* then the inputs are this RGB, and the file has their X'Y'Z' */
    gpuj2k_metadata metadata;
    uint8_t *alphas; /* a gpuj2k_alpha for each component */
    /* For each component. An exact one takes the 5/3 and sends every pass in the first layer,
     * whatever the targets. Rate control works on the others, which are called lossy here. */
    bool *is_exact;
    channel_buffer *inputs; /* with areas and types, but not yet bound to memory */
    uint64_t samples, lossy_samples;
    uint32_t deepest_lossy_bits;
} encode_parameters;

static inline const layer_goal *final_goal(const encode_parameters *parameters) {
    return &parameters->goal.layers[parameters->file.coding.layers - 1];
}

static inline bool has_cap(const encode_parameters *parameters) {
    return final_goal(parameters)->cap != NO_CAP || parameters->goal.component_cap != NO_CAP;
}

static inline bool has_exact_channel(const encode_parameters *parameters) {
    return parameters->lossy_samples < parameters->samples;
}

static inline uint32_t raised_planes_of(const encode_parameters *parameters, uint32_t component) {
    return component == parameters->raised_component ? parameters->raised_planes : 0;
}

static inline bool is_colour_component(const encode_parameters *parameters, uint32_t component) {
    return parameters->file.coding.uses_colour_transform && component < COLOURS;
}

#endif

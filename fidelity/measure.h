/* Decodes drafts with the decoder itself, and compares them with their sources. */
#ifndef FIDELITY_MEASURE_H
#define FIDELITY_MEASURE_H

#include "fidelity/excerpt.h"

typedef struct { /* of the lossy channels, decoded up to one layer */
    uint32_t layer;
    uint32_t max_error;
    __int128 squares[MAX_SAMPLE_BITS + 1]; /* by the channels' depth */
} layer_errors;

typedef struct {
    draft *file;
    uint64_t size;                /* of the file: the draft may hold older bytes after it */
    const channel_buffer *pixels; /* the whole source, if it is in back-end memory already */
    layer_errors *layers;         /* zeroed, apart from their numbers */
    uint32_t layer_count;
} measurement;

/* Adds the errors of an excerpt's rows. */
void measure_excerpt(const chunk *work, const measurement *wanted, excerpt *part);
/* The drafts share their launches, and the queue's memory is left as it was. */
void measure_drafts(const chunk *work, const measurement *list, size_t count);
/* In the units of layer_goal.error: each channel's errors count against its own range. */
double weighted_error(const layer_errors *errors, const encode_parameters *parameters);

#endif

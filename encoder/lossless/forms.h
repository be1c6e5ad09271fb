/* The forms that a lossless file can take, and the order in which a higher effort tries them.
 *
 * A *form* is a choice of the levels, the colour transform, and the blocks' shape and style. All
 * forms decode to the same samples, and which is smallest depends on the image: text and drawings
 * want few levels or none, and sensor noise wants the MQ coder bypassed. The search changes one
 * thing at a time in the best form so far, and keeps the change if the file is smaller. It starts
 * from the form of effort 1, and effort 3 goes on where effort 2 ends, so a higher effort never
 * gives a larger file. */
#ifndef ENCODER_LOSSLESS_FORMS_H
#define ENCODER_LOSSLESS_FORMS_H

#include "encoder/file/parameters.h"

typedef enum { /* what the caller has left to the search */
               OPEN_LEVELS = 1 << 0,
               OPEN_COLOUR_TRANSFORM = 1 << 1,
               OPEN_BLOCKS = 1 << 2
} open_choice;

/* Gives open_choice bits, and 0 unless the job is lossless and of a higher effort. The parameters
 * are those that the coding has led to. */
uint32_t lossless_open_choices(const encode_parameters *parameters, const gpuj2k_coding *coding);

typedef struct {
    uint8_t levels, block_x_shift, block_y_shift, block_style;
    bool uses_colour_transform;
} lossless_form;

typedef struct {
    const encode_parameters *usual;
    lossless_form best, tried; /* the second is the one that is to be measured */
    uint64_t best_bytes;       /* 0 until the usual form has been measured */
    uint32_t next_move;
    bool has_won;          /* the last move was made, and kept */
    uint64_t tried_levels; /* a bit for each number */
} form_search;

/* The first form to be measured is the usual one. */
form_search form_search_start(const encode_parameters *usual);
/* Takes the size of the tried form's file, or UINT64_MAX if it cannot hold the image. False if
 * there is no other form to try. */
bool form_search_go_on(form_search *search, uint64_t bytes);

/* Changes a copy of the usual parameters. What they pointed to stays as it is. */
bool form_apply(encode_parameters *parameters, lossless_form form, arena *memory, diagnosis *why);

#endif

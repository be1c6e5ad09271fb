/* Finds the smallest form (encoder/lossless/forms.h) of each lossless image by trial.
 *
 * A trial is a whole run of the encoder on the job's own back end, into a sink with no room. That
 * gives the exact size of the file, and moves none of its bytes. Since a size depends on no back
 * end, strip or neighbour, neither does the choice, and a trial takes no more memory than an
 * encoding in its form. The images of a chunk make their trials together, round by round. */
#ifndef ENCODER_LOSSLESS_SEARCH_H
#define ENCODER_LOSSLESS_SEARCH_H

#include "device/chunk.h"

/* As encode_chunk, with a search first for each job that has open choices. The jobs keep their own
 * parameters, so they can be run again. */
void search_and_encode_chunk(chunk *work);

#endif

/* Encodes drafts with the 9/7, so that no decoded sample is further than max_error from its source.
 */
#ifndef FIDELITY_MAX_ERROR_H
#define FIDELITY_MAX_ERROR_H

#include "fidelity/draft.h"

/* Sets gives_up for each draft that cannot be made both true and smaller than its size to beat.
 * Such a draft has an error that says so. */
void meet_max_errors(const chunk *work, draft *drafts, const uint64_t *sizes_to_beat,
                     bool *gives_up, size_t count);

#endif

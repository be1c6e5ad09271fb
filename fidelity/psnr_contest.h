/* Keeps the promise that a higher effort never takes more bytes for the same PSNR.
 *
 * Rounding and clipping can undo what the search has gained (see fidelity/contest.h). So an image
 * is brought to its target at each effort up to its own, and the smallest file is kept. */
#ifndef FIDELITY_PSNR_CONTEST_H
#define FIDELITY_PSNR_CONTEST_H

#include "fidelity/draft.h"

/* As meet_psnrs, for fresh drafts. */
void contest_psnrs(const chunk *work, draft *drafts, bool *is_out_of_reach, size_t count);

#endif

/* Encodes drafts whose layers have PSNR targets, until each layer is measured to meet its own. */
#ifndef FIDELITY_PSNR_H
#define FIDELITY_PSNR_H

#include "fidelity/draft.h"

/* Sets is_out_of_reach for each draft that misses a target although it has every pass. */
void meet_psnrs(const chunk *work, draft *drafts, bool *is_out_of_reach, size_t count);

#endif

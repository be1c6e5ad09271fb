/* Keeps the promise that a higher effort never gives a worse image under the same cap.
 *
 * The search lowers the error that it can see, which is that of the coefficients. In a small image
 * chance can outweigh that gain, and in a drawing so can the clipping of the decoded samples. So
 * such an image is coded at each effort up to its own, and a file takes the place of the one before
 * it only if it decodes better. */
#ifndef FIDELITY_CONTEST_H
#define FIDELITY_CONTEST_H

#include "fidelity/draft.h"

bool needs_contest(const encode_job *job);
/* Takes encode_jobs that need one, and gives them their files or their errors. */
void run_contests(const chunk *work, job_state *const *jobs, size_t count);

#endif

/* Keeps the promise that a higher effort never gives a worse image under the same cap.
 *
 * The search lowers the error that it can see, which is that of the coefficients. In a small image
 * chance can outweigh that gain, and in a drawing so can the clipping of the decoded samples. So
 * such an image is coded at each effort up to its own, and a file takes the place of the one before
 * it only if it decodes better. Which large images are drawings is known only from their surveys,
 * so they start as any other, and the encoder hands the drawings back. */
#ifndef FIDELITY_CONTEST_H
#define FIDELITY_CONTEST_H

#include "fidelity/draft.h"

bool needs_contest(const encode_job *job);
/* Also true of a large image, which needs one only if its survey shows a drawing. */
bool may_need_contest(const encode_job *job);
/* Takes encode_jobs that need one, and gives them their files or their errors. */
void run_contests(const chunk *work, job_state *const *jobs, size_t count);
/* Likewise, for a chunk of sound jobs that may need one. `jobs` is room for a list of them. */
void encode_or_contest(chunk *work, job_state **jobs);

#endif

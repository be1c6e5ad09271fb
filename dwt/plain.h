/* The wavelet as the standard states it: the reference for the faster versions. */
#ifndef DWT_PLAIN_H
#define DWT_PLAIN_H

#include "model/work.h"

/* The working memory that a job needs, in words. */
uint64_t plain_level_words(const level_job *job, bool is_inverse);
void plain_level(const level_job *job, bool is_inverse, uint32_t *words);

#endif

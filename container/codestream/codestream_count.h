/* Counts the codestreams that follow a file's first. */
#ifndef CONTAINER_CODESTREAM_CODESTREAM_COUNT_H
#define CONTAINER_CODESTREAM_CODESTREAM_COUNT_H

#include "container/boxes/boxes.h"

/* `first_end` is where the first one's packets end. An error is recorded if a later codestream is
 * cut, and it is counted all the same. */
uint32_t count_further_codestreams(const gpuj2k_source *source, const box_list *file,
                                   uint64_t first_end, diagnosis *why);

#endif

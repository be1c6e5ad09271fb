/* Buffers for a long run of files. Fresh memory costs a page fault and its zeroing for every page,
 * and a GPU reaches it only through a further copy. Memory that goes round costs neither. */
#ifndef IMAGEIO_FILES_RECYCLER_H
#define IMAGEIO_FILES_RECYCLER_H

#include "gpuj2k/gpuj2k.h"
#include "imageio/files/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct recycler recycler; /* for any number of threads */

recycler *recycler_create(void); /* NULL if out of memory, which every call takes as a full one */
void recycler_destroy(recycler *buffers); /* when all has been given back */
/* The most that it may hold, which starts as nothing. */
void recycler_set_limit(recycler *buffers, uint64_t bytes);
/* For one codec that has started CUDA. Memory in use is pinned when it next comes round. */
void recycler_start_pinning(recycler *buffers, gpuj2k_codec *codec);
bool recycler_is_pinning(const recycler *buffers);

/* NULL if the recycler is full, or has been asked for little so far. */
void *recycler_try(recycler *buffers, size_t size);
/* Gives ordinary memory where recycler_try gives none. */
void *recycler_take(recycler *buffers, size_t size, remarks *notes);
void recycler_give_back(void *buffer); /* which may be NULL */

#ifdef __cplusplus
}
#endif
#endif

/* Buffers that the client never sees, such as a file's bytes or a tile on its way. They are plain
 * heap memory, so realloc works on them. */
#ifndef OPENJP2_SCRATCH_H
#define OPENJP2_SCRATCH_H

#include <stddef.h>

enum {
    HUGE_PAGE = 2 << 20, /* as on x86-64 */
    LARGE_SCRATCH_BYTES = 2 * HUGE_PAGE,
    /* From this size on, glibc gives fresh pages apart from its heap, which cost nothing untouched.
     */
    ALWAYS_MAPPED_BYTES = 32 << 20
};

/* Faulting small pages in takes about as long as a GPU takes to decode what they hold. */
void prefer_huge_pages(void *data, size_t size);

/* What scratch_take gives at least, when asked for so much. */
size_t scratch_size_for(size_t size);
/* Uninitialised, and aligned to a cache line. NULL if memory has run out. */
void *scratch_take(size_t size);
void scratch_give_back(void *data);

#endif

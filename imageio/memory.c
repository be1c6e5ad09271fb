#include "imageio/files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

bool blob_set(blob *to, const void *data, size_t size, remarks *notes) {
    free(to->data);
    *to = (blob){0};
    if (!size)
        return true;
    to->data = malloc(size);
    if (!to->data)
        return refuse_memory(notes);
    memcpy(to->data, data, size);
    to->size = size;
    return true;
}

void *allocate_samples(size_t size, remarks *notes) {
    const size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    const size_t rounded = (size / alignment + 1) * alignment;
    void *memory = size < PTRDIFF_MAX / 2 ? aligned_alloc(alignment, rounded) : NULL;
    if (!memory)
        note_error(notes, "out of memory: %zu bytes are needed", size);
    else if (alignment == HUGE_PAGE)
        (void)madvise(memory, rounded, MADV_HUGEPAGE); /* one page fault in place of 512 */
    return memory;
}

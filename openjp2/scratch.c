/* Large buffers stay out of the heap. Freeing one there would make glibc give back the client's
 * free memory too, which the client would then fault in for each image.
 *
 * Fresh pages are slow as well, since the system clears them. So the last few buffers are kept for
 * the next image, but the system may take their pages whenever it needs them. No lock guards them,
 * so that a fork may come at any moment.
 *
 * Both cost address space, so a process that has a limit on that gets neither. */
#include "openjp2/scratch.h"

#include <malloc.h>
#include <openjpeg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Enough for the bytes and the planes of one image. */
enum { MOST_KEPT = 8, LARGEST_KEPT_BYTES = 4 * ALWAYS_MAPPED_BYTES };

static void *_Atomic kept[MOST_KEPT];

void prefer_huge_pages(void *data, size_t size) {
    const size_t before = (uintptr_t)data % (size_t)getpagesize();
    if (size >= HUGE_PAGE)
        (void)madvise((uint8_t *)data - before, before + size, MADV_HUGEPAGE);
}

static bool is_unlimited(int32_t resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* The limit on data counts private mappings too. */
static bool has_space_to_spare(void) {
    return is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA);
}

size_t scratch_size_for(size_t size) {
    return size >= LARGE_SCRATCH_BYTES && size < ALWAYS_MAPPED_BYTES && has_space_to_spare()
               ? ALWAYS_MAPPED_BYTES
               : size;
}

static void keep_or_free(void *data) {
    for (size_t i = 0; i < MOST_KEPT && data; i++)
        data = atomic_exchange(&kept[i], data); /* the oldest is pushed out */
    free(data);
}

void *scratch_take(size_t size) {
    if (size < LARGE_SCRATCH_BYTES)
        return opj_image_data_alloc(size + !size);
    for (size_t i = 0; i < MOST_KEPT && size <= LARGEST_KEPT_BYTES; i++) {
        void *data = atomic_exchange(&kept[i], NULL);
        if (data && malloc_usable_size(data) >= size)
            return data;
        free(atomic_exchange(&kept[i], data));
    }
    return opj_image_data_alloc(scratch_size_for(size));
}

void scratch_give_back(void *data) {
    const size_t size = malloc_usable_size(data);
    /* One that realloc has moved has lost its alignment. */
    if (size < ALWAYS_MAPPED_BYTES || size > LARGEST_KEPT_BYTES || (uintptr_t)data % HUGE_PAGE ||
        !has_space_to_spare()) {
        free(data);
        return;
    }
    (void)madvise(data, size / HUGE_PAGE * HUGE_PAGE, MADV_FREE);
    keep_or_free(data);
}

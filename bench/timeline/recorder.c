/* Records when each kernel and transfer of a CUDA program runs, for bench/timeline/summarise.py.
 * The driver loads it through CUDA_INJECTION64_PATH, and it writes to $GPUJ2K_TIMELINE. */
#include <cupti_activity.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 32 << 20 };

static FILE *timeline;

static void print_span(uint64_t start, uint64_t end, uint64_t bytes, const char *name) {
    (void)fprintf(timeline, "%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\n", start, end, bytes, name);
}

static void print_record(const CUpti_Activity *record) {
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy *copy = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        print_span(kernel->start, kernel->end, 0, kernel->name);
    else if (copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD)
        print_span(copy->start, copy->end, copy->bytes, "upload");
    else if (copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
        print_span(copy->start, copy->end, copy->bytes, "download");
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t filled) {
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS)
        print_record(record);
    free(buffer);
}

static void finish(void) {
    if (cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) || fclose(timeline))
        (void)fputs("the timeline could not be finished\n", stderr);
}

/* NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name */
__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void) {
    const char *path = getenv("GPUJ2K_TIMELINE");
    timeline = path ? fopen(path, "w") : NULL;
    if (timeline && !cuptiActivityRegisterCallbacks(give_buffer, take_buffer) &&
        !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) &&
        !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) && !atexit(finish))
        return 1;
    (void)fputs("no timeline: GPUJ2K_TIMELINE must name a file, and CUPTI must start\n", stderr);
    return 0;
}

/* What stands in for the CUDA runtime in a build without a toolkit. */
#include "core/cuda.h"

static bool refuse(diagnosis *why) {
    return fail(why, GPUJ2K_E_DEVICE, "this build of gpuj2k has no CUDA support");
}

uint32_t cuda_device_count(diagnosis *why) {
    refuse(why);
    return 0;
}

bool cuda_describe_device(uint32_t device, gpuj2k_device *description, diagnosis *why) {
    (void)device, (void)description;
    return refuse(why);
}

bool cuda_start_device(uint32_t device, uint64_t *free_bytes, diagnosis *why) {
    (void)device;
    *free_bytes = 0;
    return refuse(why);
}

bool cuda_check_pixels(uint32_t device, const void *address, diagnosis *why) {
    (void)device, (void)address, (void)why;
    return true;
}

queue *cuda_queue_create(const queue_setup *setup, diagnosis *why) {
    (void)setup;
    refuse(why);
    return NULL;
}

void *cuda_mark_create(uint32_t device, void *stream, diagnosis *why) {
    (void)device, (void)stream;
    refuse(why);
    return NULL;
}

void cuda_mark_destroy(void *mark) { (void)mark; }

bool cuda_stream_follow(void *stream, queue *q, diagnosis *why) {
    (void)stream, (void)q;
    return refuse(why);
}

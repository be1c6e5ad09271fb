/* What stands in for the CUDA runtime in a build without a toolkit. */
#include "device/cuda.h"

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

void *cuda_callers_context(uint32_t device) {
    (void)device;
    return NULL;
}

bool cuda_start_device(cuda_place place, uint64_t *free_bytes, diagnosis *why) {
    (void)place;
    *free_bytes = 0;
    return refuse(why);
}

bool cuda_check_pixels(device_reach *reach, const void *address, diagnosis *why) {
    (void)reach, (void)address, (void)why;
    return true;
}

queue *cuda_queue_create(const queue_setup *setup, diagnosis *why) {
    (void)setup;
    refuse(why);
    return NULL;
}

bool cuda_pin(cuda_place place, void *data, size_t size, diagnosis *why) {
    (void)place, (void)data, (void)size;
    return refuse(why);
}

bool cuda_unpin(cuda_place place, void *data, diagnosis *why) {
    (void)place, (void)data;
    return refuse(why);
}

bool cuda_mark_stream(cuda_place place, void *stream, void **mark, diagnosis *why) {
    (void)place, (void)stream, (void)mark;
    return refuse(why);
}

void cuda_mark_destroy(cuda_place place, void *mark) { (void)place, (void)mark; }

bool cuda_stream_follow(void *stream, queue *q, diagnosis *why) {
    (void)stream, (void)q;
    return refuse(why);
}

/* For a build with no CUDA toolkit, in which every call fails. */
#include "python/native/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

enum { ABSENT = 1 };

const char *gpuj2k_gpu_error_text(int32_t error) { return "gpuj2k was built without CUDA"; }
int32_t gpuj2k_gpu_switch(uint32_t device, uint32_t *previous) { return ABSENT; }
int32_t gpuj2k_gpu_current(uint32_t *device) { return ABSENT; }
int32_t gpuj2k_gpu_allocate(uint32_t device, uint64_t size, void **data) { return ABSENT; }
int32_t gpuj2k_gpu_free(uint32_t device, void *data) { return ABSENT; }
int32_t gpuj2k_gpu_drain(uint32_t device) { return ABSENT; }
int32_t gpuj2k_gpu_stream_create(gpu_stream *stream) { return ABSENT; }
int32_t gpuj2k_gpu_stream_follow(gpu_stream stream, void *earlier) { return ABSENT; }
int32_t gpuj2k_gpu_stream_wait(gpu_stream stream) { return ABSENT; }
int32_t gpuj2k_gpu_stream_is_free(gpu_stream stream) { return 0; }
int32_t gpuj2k_gpu_locate(const void *data, int32_t *device) { return ABSENT; }
int32_t gpuj2k_gpu_upload(gpu_stream stream, void *to, const void *from, uint64_t size) {
    return ABSENT;
}
int32_t gpuj2k_gpu_download(gpu_stream stream, void *to, const void *from, uint64_t size) {
    return ABSENT;
}
int32_t gpuj2k_gpu_copy(gpu_stream stream, const strided_copy *copy) { return ABSENT; }
int32_t gpuj2k_gpu_copy_rectangles(gpu_stream stream, const rectangle_copy *copy) { return ABSENT; }

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

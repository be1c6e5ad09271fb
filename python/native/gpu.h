/* What the package needs of CUDA for its arrays. This is linked into the package's copy of
 * libgpuj2k, so that both use one CUDA runtime.
 *
 * Each call gives 0 or a cudaError_t. Like the library's, it leaves the current device as it was,
 * and works beside another thread's graph capture. Copies have ended when they return. */
#ifndef PYTHON_NATIVE_GPU_H
#define PYTHON_NATIVE_GPU_H

#include "gpuj2k/gpuj2k.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GPU_OUT_OF_MEMORY = 2, MOST_AXES = 8 };

typedef struct {
    uint32_t device;
    void *stream;
} gpu_stream;

typedef struct { /* two arrays of one shape; strides are in bytes, and may be 0 or negative */
    uint8_t *to;
    const uint8_t *from;
    uint32_t axes, item_bytes;
    int64_t shape[MOST_AXES], to_strides[MOST_AXES], from_strides[MOST_AXES];
} strided_copy;

typedef struct { /* in bytes */
    int64_t from, to, row_bytes, rows;
} rectangle;

typedef struct {
    uint8_t *to;
    const uint8_t *from;
    int64_t to_pitch, from_pitch;
    const rectangle *rectangles; /* in the same kind of memory */
    uint64_t count;
} rectangle_copy;

GPUJ2K_API const char *gpuj2k_gpu_error_text(int32_t error);
/* Makes the device current, and tells which one was. */
GPUJ2K_API int32_t gpuj2k_gpu_switch(uint32_t device, uint32_t *previous);
GPUJ2K_API int32_t gpuj2k_gpu_current(uint32_t *device);

GPUJ2K_API int32_t gpuj2k_gpu_allocate(uint32_t device, uint64_t size, void **data);
GPUJ2K_API int32_t gpuj2k_gpu_free(uint32_t device, void *data);
/* Waits for all the work that is queued on the device, on whichever stream. */
GPUJ2K_API int32_t gpuj2k_gpu_drain(uint32_t device);

GPUJ2K_API int32_t gpuj2k_gpu_stream_create(gpu_stream *stream);
GPUJ2K_API int32_t gpuj2k_gpu_stream_follow(gpu_stream stream, void *earlier);
GPUJ2K_API int32_t gpuj2k_gpu_stream_wait(gpu_stream stream);
/* Whether the stream has not become part of a graph capture. */
GPUJ2K_API int32_t gpuj2k_gpu_stream_is_free(gpu_stream stream);
/* The device that the memory is on, or -1 if it is not a device's. */
GPUJ2K_API int32_t gpuj2k_gpu_locate(const void *data, int32_t *device);

GPUJ2K_API int32_t gpuj2k_gpu_upload(gpu_stream stream, void *to, const void *from, uint64_t size);
GPUJ2K_API int32_t gpuj2k_gpu_download(gpu_stream stream, void *to, const void *from,
                                       uint64_t size);
GPUJ2K_API int32_t gpuj2k_gpu_copy(gpu_stream stream, const strided_copy *copy);
GPUJ2K_API int32_t gpuj2k_gpu_copy_rectangles(gpu_stream stream, const rectangle_copy *copy);

#ifdef __cplusplus
}
#endif
#endif

#include "python/native/gpu.h"

#include "device/place_cuda.cuh"

static_assert(int32_t{GPU_OUT_OF_MEMORY} == int32_t{cudaErrorMemoryAllocation});

namespace {

constexpr uint32_t THREADS = 256;
constexpr uint64_t MOST_BLOCKS = 1 << 16; /* many for each multiprocessor; threads loop beyond it */

template <typename Work> int32_t on_device(uint32_t device, const Work &work) {
    const place_scope scope({device, nullptr});
    return scope.status() ? scope.status() : work();
}

template <typename Work> int32_t run_to_end(gpu_stream stream, const Work &queue_work) {
    return on_device(stream.device, [&] {
        auto *const own = static_cast<cudaStream_t>(stream.stream);
        const cudaError_t result = queue_work(own);
        return result ? result : cudaStreamSynchronize(own);
    });
}

template <typename Item> __global__ void copy_items(strided_copy copy, uint64_t count) {
    for (uint64_t index = uint64_t{blockIdx.x} * THREADS + threadIdx.x; index < count;
         index += uint64_t{gridDim.x} * THREADS) {
        auto rest = static_cast<int64_t>(index);
        int64_t to = 0, from = 0;
        for (uint32_t axis = copy.axes; axis--; rest /= copy.shape[axis]) {
            to += rest % copy.shape[axis] * copy.to_strides[axis];
            from += rest % copy.shape[axis] * copy.from_strides[axis];
        }
        *reinterpret_cast<Item *>(copy.to + to) = *reinterpret_cast<const Item *>(copy.from + from);
    }
}

/* A block takes a rectangle, and each of its warps a row at a time. */
__global__ void copy_rectangles(rectangle_copy copy) {
    for (uint64_t index = blockIdx.x; index < copy.count; index += gridDim.x) {
        const rectangle part = copy.rectangles[index];
        for (int64_t y = threadIdx.x / WARP_SIZE; y < part.rows; y += THREADS / WARP_SIZE) {
            const uint8_t *__restrict__ from = copy.from + part.from + y * copy.from_pitch;
            uint8_t *__restrict__ to = copy.to + part.to + y * copy.to_pitch;
            for (int64_t x = lane_index(); x < part.row_bytes; x += WARP_SIZE)
                to[x] = from[x];
        }
    }
}

uint32_t blocks_for(uint64_t wanted) { return static_cast<uint32_t>(min_u64(wanted, MOST_BLOCKS)); }

} // namespace

const char *gpuj2k_gpu_error_text(int32_t error) {
    return cudaGetErrorString(static_cast<cudaError_t>(error));
}

int32_t gpuj2k_gpu_current(uint32_t *device) {
    int32_t current = 0;
    const cudaError_t result = cudaGetDevice(&current);
    *device = static_cast<uint32_t>(current);
    return result;
}

int32_t gpuj2k_gpu_switch(uint32_t device, uint32_t *previous) {
    const int32_t result = gpuj2k_gpu_current(previous);
    return result || *previous == device ? result : cudaSetDevice(static_cast<int32_t>(device));
}

int32_t gpuj2k_gpu_allocate(uint32_t device, uint64_t size, void **data) {
    return on_device(device, [&] {
        const cudaError_t result = cudaMalloc(data, size);
        (void)cudaGetLastError(); /* the library shares this runtime, and must not meet the error */
        return result;
    });
}

int32_t gpuj2k_gpu_free(uint32_t device, void *data) {
    return on_device(device, [&] { return cudaFree(data); });
}

/* cudaDeviceSynchronize would spoil a capture in any thread. cudaFree waits too, and does not. */
int32_t gpuj2k_gpu_drain(uint32_t device) {
    void *token = nullptr;
    const int32_t result = gpuj2k_gpu_allocate(device, 1, &token);
    return result ? result : gpuj2k_gpu_free(device, token);
}

int32_t gpuj2k_gpu_stream_create(gpu_stream *stream) {
    return on_device(stream->device, [&] {
        return cudaStreamCreateWithPriority(reinterpret_cast<cudaStream_t *>(&stream->stream),
                                            cudaStreamNonBlocking, 0);
    });
}

int32_t gpuj2k_gpu_stream_follow(gpu_stream stream, void *earlier) {
    return on_device(stream.device, [&] {
        cudaEvent_t event;
        cudaError_t result = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
        if (result)
            return result;
        if (!(result = cudaEventRecord(event, static_cast<cudaStream_t>(earlier))))
            result = cudaStreamWaitEvent(static_cast<cudaStream_t>(stream.stream), event, 0);
        (void)cudaEventDestroy(event);
        return result;
    });
}

int32_t gpuj2k_gpu_stream_wait(gpu_stream stream) {
    return run_to_end(stream, [](cudaStream_t) { return cudaSuccess; });
}

int32_t gpuj2k_gpu_stream_is_free(gpu_stream stream) {
    cudaStreamCaptureStatus status;
    return !cudaStreamIsCapturing(static_cast<cudaStream_t>(stream.stream), &status) &&
           status == cudaStreamCaptureStatusNone;
}

int32_t gpuj2k_gpu_locate(const void *data, int32_t *device) {
    cudaPointerAttributes found;
    const cudaError_t result = cudaPointerGetAttributes(&found, data);
    const bool is_on_host =
        result || found.type == cudaMemoryTypeUnregistered || found.type == cudaMemoryTypeHost;
    *device = is_on_host ? -1 : found.device;
    return result;
}

int32_t gpuj2k_gpu_upload(gpu_stream stream, void *to, const void *from, uint64_t size) {
    return run_to_end(stream, [&](cudaStream_t own) {
        return cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, own);
    });
}

int32_t gpuj2k_gpu_download(gpu_stream stream, void *to, const void *from, uint64_t size) {
    return run_to_end(stream, [&](cudaStream_t own) {
        return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, own);
    });
}

int32_t gpuj2k_gpu_copy(gpu_stream stream, const strided_copy *copy) {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < copy->axes; axis++)
        count *= static_cast<uint64_t>(copy->shape[axis]);
    auto *const kernel = copy->item_bytes == 1   ? copy_items<uint8_t>
                         : copy->item_bytes == 2 ? copy_items<uint16_t>
                         : copy->item_bytes == 4 ? copy_items<uint32_t>
                                                 : copy_items<uint64_t>;
    return run_to_end(stream, [&](cudaStream_t own) {
        const uint32_t blocks = blocks_for((count + THREADS - 1) / THREADS);
        return blocks ? launch_kernel({own}, kernel, blocks, THREADS, 0, *copy, count)
                      : cudaSuccess;
    });
}

int32_t gpuj2k_gpu_copy_rectangles(gpu_stream stream, const rectangle_copy *copy) {
    return run_to_end(stream, [&](cudaStream_t own) {
        return launch_kernel({own}, copy_rectangles, blocks_for(copy->count), THREADS, 0, *copy);
    });
}

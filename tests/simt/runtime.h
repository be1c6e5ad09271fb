/* The CUDA runtime calls that the project makes. Streams work late, as backlog.h says.
 * There are two devices, and neither reaches the other's memory. */
#ifndef TESTS_SIMT_RUNTIME_H
#define TESTS_SIMT_RUNTIME_H

#include <cstddef>
#include <cstdint>
#include <functional>

constexpr int32_t CUDART_VERSION = 13000;

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration,
    cudaErrorNotReady,
    cudaErrorInsufficientDriver
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
constexpr uint32_t cudaStreamNonBlocking = 1, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2;

using cudaStream_t = struct simt_handle *;
using cudaEvent_t = struct simt_handle *;
using cudaGraph_t = struct simt_handle *;

struct cudaPointerAttributes {
    cudaMemoryType type;
    int32_t device;
    void *devicePointer;
};
struct cudaFuncAttributes {};
struct cudaDeviceProp {
    char name[256];
    int32_t major, minor, multiProcessorCount;
    size_t totalGlobalMem;
};

cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int32_t *count);
cudaError_t cudaGetDevice(int32_t *device);
cudaError_t cudaSetDevice(int32_t device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int32_t device);
cudaError_t cudaDeviceGetAttribute(int32_t *value, cudaDeviceAttr attribute, int32_t device);
cudaError_t cudaMemGetInfo(size_t *available, size_t *total);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, void (*kernel)());

cudaError_t cudaMalloc(void **memory, size_t size);
cudaError_t cudaFree(void *memory);
constexpr uint32_t cudaHostRegisterPortable = 1;
cudaError_t cudaHostRegister(void *memory, size_t size, uint32_t flags);
cudaError_t cudaHostUnregister(void *memory);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *address);
cudaError_t cudaMemsetAsync(void *to, int32_t value, size_t size, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t row_bytes, size_t rows, cudaMemcpyKind kind,
                              cudaStream_t stream);

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, uint32_t flags, int32_t priority);
/* Says "not ready" of all but the default stream, so that both answers are met. */
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
/* One stream at a time can capture. It records nothing, and ends in an error if it was spoilt. */
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
inline cudaError_t cudaGraphDestroy(cudaGraph_t /*graph*/) { return cudaSuccess; }
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode);
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int32_t *priority);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, uint32_t flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, uint32_t flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventQuery(cudaEvent_t event);

namespace simt {
void enqueue(cudaStream_t stream, std::function<void()> work);
/* Whether it is device memory, or pinned. */
bool is_known_to_device(const void *address);
/* Each sets the last error if the launch is not valid. */
bool accept_stream(cudaStream_t stream);
bool accept_launch(bool is_valid);
/* Gives the last error, or success after putting an earlier one back. */
cudaError_t keep_error_unless_failed(cudaError_t pending);
} // namespace simt

#endif

#include "tests/simt/runtime.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "tests/simt/backlog.h"
#include "tests/simt/controls.h"
#include "tests/simt/device_memory.h"

bool (*simt_call_fails)();

struct simt_handle {
    int32_t device, priority;
    std::shared_ptr<simt::backlog> work; /* of a stream */
    simt::place_in_backlog recorded;     /* of an event */
};

namespace {

constexpr size_t DEVICE_BYTES = size_t{4} << 30;
constexpr int32_t DEVICES = 2, MULTIPROCESSORS = 1;

struct allocation {
    size_t size;
    cudaMemoryType type;
    int32_t device;
};

std::mutex registry_lock;
thread_local cudaError_t last_error;
thread_local int32_t current_device;
std::atomic<bool> has_started[DEVICES];
std::atomic<uint64_t> device_choices;
thread_local cudaStreamCaptureMode capture_mode;
std::atomic<cudaStream_t> captured_stream;
std::atomic<bool> is_capture_spoilt;

std::map<uintptr_t, allocation> &registry() {
    static std::map<uintptr_t, allocation> allocations;
    return allocations;
}

cudaError_t outcome(bool is_valid, cudaError_t error = cudaErrorInvalidValue) {
    if (is_valid && !(simt_call_fails && simt_call_fails()))
        return cudaSuccess;
    return last_error = error;
}

/* For the calls that CUDA forbids during a capture, to any thread that has not opted out. */
bool spares_capture() {
    const bool is_allowed = !captured_stream || capture_mode == cudaStreamCaptureModeRelaxed;
    if (!is_allowed)
        is_capture_spoilt = true;
    return is_allowed;
}

bool exists(int32_t device) { return device >= 0 && device < DEVICES; }

void start_current_device() { has_started[current_device] = true; }

/* For calls that need a context. Any of them may start the calling thread's device. */
cudaError_t outcome_on_device(bool is_valid, cudaError_t error = cudaErrorInvalidValue) {
    start_current_device();
    return outcome(is_valid, error);
}

int32_t device_of(cudaStream_t stream) { return stream ? stream->device : current_device; }

const std::shared_ptr<simt::backlog> &work_of(cudaStream_t stream) {
    static const auto *const defaults =
        new std::shared_ptr<simt::backlog>[DEVICES] { simt::make_backlog(), simt::make_backlog() };
    return stream ? stream->work : defaults[current_device];
}

void finish(cudaStream_t stream) { simt::run_up_to(simt::end_of(work_of(stream))); }

/* An event may be recorded again while another thread waits for it. */
simt::place_in_backlog place_of(cudaEvent_t event) {
    const std::lock_guard<std::mutex> guard(registry_lock);
    return event->recorded;
}

void copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t row_bytes,
               size_t rows) {
    for (size_t y = 0; y < rows; y++)
        std::memcpy(static_cast<uint8_t *>(to) + y * to_pitch,
                    static_cast<const uint8_t *>(from) + y * from_pitch, row_bytes);
}

allocation allocation_at(const void *address) {
    constexpr allocation none = {0, cudaMemoryTypeUnregistered, -1};
    const std::lock_guard<std::mutex> guard(registry_lock);
    const auto at = reinterpret_cast<uintptr_t>(address);
    auto found = registry().upper_bound(at);
    if (found == registry().begin())
        return none;
    --found;
    return at - found->first < found->second.size ? found->second : none;
}

bool lies_in(const void *address, bool is_device_memory, cudaStream_t stream) {
    const allocation place = allocation_at(address);
    return place.type == cudaMemoryTypeDevice
               ? is_device_memory && place.device == device_of(stream)
               : !is_device_memory;
}

cudaError_t create(simt_handle **handle, int32_t priority = 0) {
    if (const cudaError_t error = outcome_on_device(true))
        return error;
    *handle = new simt_handle{current_device, priority, simt::make_backlog(), {}};
    return cudaSuccess;
}

cudaError_t destroy(simt_handle *handle) {
    start_current_device();
    finish(handle);
    delete handle;
    return cudaSuccess;
}

} // namespace

void simt::enqueue(cudaStream_t stream, std::function<void()> work) {
    defer(*work_of(stream), std::move(work));
}

bool simt::is_known_to_device(const void *address) {
    return allocation_at(address).type != cudaMemoryTypeUnregistered;
}

size_t simt_live_allocations() {
    const std::lock_guard<std::mutex> guard(registry_lock);
    return registry().size();
}

bool simt_device_has_started(uint32_t device) { return has_started[device]; }
uint32_t simt_current_device() { return static_cast<uint32_t>(current_device); }
uint64_t simt_device_choices() { return device_choices; }

bool simt::accept_stream(cudaStream_t stream) {
    return device_of(stream) == current_device || outcome(false) == cudaSuccess;
}

bool simt::accept_launch(bool is_valid) {
    return outcome_on_device(is_valid, cudaErrorInvalidConfiguration) == cudaSuccess;
}

cudaError_t simt::keep_error_unless_failed(cudaError_t pending) {
    const cudaError_t error = last_error;
    last_error = error ? error : pending;
    return error;
}

cudaError_t cudaGetLastError() {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaPeekAtLastError() { return last_error; }

const char *cudaGetErrorString(cudaError_t error) {
    static const char *const texts[] = {"no error",      "invalid argument",
                                        "out of memory", "invalid configuration argument",
                                        "not ready",     "insufficient driver"};
    return texts[error];
}

cudaError_t cudaGetDeviceCount(int32_t *count) {
    *count = DEVICES;
    return outcome(true);
}

cudaError_t cudaGetDevice(int32_t *device) {
    *device = current_device;
    return outcome(true);
}

cudaError_t cudaSetDevice(int32_t device) {
    device_choices++;
    if (const cudaError_t error = outcome(exists(device)))
        return error;
    current_device = device;
    start_current_device();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int32_t device) {
    *properties = {"SIMT emulation (not a GPU)", 0, 0, MULTIPROCESSORS, DEVICE_BYTES};
    return outcome(exists(device));
}

cudaError_t cudaDeviceGetAttribute(int32_t *value, cudaDeviceAttr, int32_t device) {
    *value = MULTIPROCESSORS;
    return outcome(exists(device));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = DEVICE_BYTES;
    return outcome_on_device(true);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, void (*)()) {
    return outcome_on_device(true);
}

cudaError_t cudaMalloc(void **memory, size_t size) {
    *memory = nullptr;
    if (const cudaError_t error =
            outcome_on_device(size <= DEVICE_BYTES && spares_capture(), cudaErrorMemoryAllocation))
        return error;
    *memory = simt::allocate_on_device(size);
    const std::lock_guard<std::mutex> guard(registry_lock);
    registry()[reinterpret_cast<uintptr_t>(*memory)] = {size, cudaMemoryTypeDevice, current_device};
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    (void)spares_capture();
    start_current_device();
    simt::run_every_backlog();
    const std::lock_guard<std::mutex> guard(registry_lock);
    if (const auto entry = registry().extract(reinterpret_cast<uintptr_t>(memory)))
        simt::free_on_device(memory, entry.mapped().size);
    return cudaSuccess;
}

cudaError_t cudaHostRegister(void *memory, size_t size, uint32_t) {
    const bool is_new = allocation_at(memory).type == cudaMemoryTypeUnregistered;
    if (const cudaError_t error = outcome_on_device(size && is_new && spares_capture()))
        return error;
    const std::lock_guard<std::mutex> guard(registry_lock);
    registry()[reinterpret_cast<uintptr_t>(memory)] = {size, cudaMemoryTypeHost, current_device};
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *memory) {
    (void)spares_capture();
    const std::lock_guard<std::mutex> guard(registry_lock);
    return registry().erase(reinterpret_cast<uintptr_t>(memory)) ? cudaSuccess : outcome(false);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *address) {
    const allocation place = allocation_at(address);
    const bool is_in_reach = place.type == cudaMemoryTypeHost || place.device == current_device;
    *attributes = {place.type, place.device, is_in_reach ? const_cast<void *>(address) : nullptr};
    return outcome_on_device(true);
}

cudaError_t cudaMemsetAsync(void *to, int32_t value, size_t size, cudaStream_t stream) {
    if (const cudaError_t error = outcome_on_device(size == 0 || lies_in(to, true, stream)))
        return error;
    if (size)
        simt::enqueue(stream, [=] { std::memset(to, value, size); });
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t row_bytes, size_t rows, cudaMemcpyKind kind,
                              cudaStream_t stream) {
    if (row_bytes == 0 || rows == 0)
        return cudaSuccess;
    const bool is_valid = lies_in(to, kind != cudaMemcpyDeviceToHost, stream) &&
                          lies_in(from, kind != cudaMemcpyHostToDevice, stream) &&
                          row_bytes <= to_pitch && row_bytes <= from_pitch;
    if (const cudaError_t error = outcome_on_device(is_valid))
        return error;
    /* CUDA is done with pageable memory when the call returns. */
    if (allocation_at(from).type == cudaMemoryTypeUnregistered) {
        std::vector<uint8_t> kept(row_bytes * rows);
        copy_rows(kept.data(), row_bytes, from, from_pitch, row_bytes, rows);
        simt::enqueue(stream, [=, kept = std::move(kept)] {
            copy_rows(to, to_pitch, kept.data(), row_bytes, row_bytes, rows);
        });
        return cudaSuccess;
    }
    simt::enqueue(stream, [=] { copy_rows(to, to_pitch, from, from_pitch, row_bytes, rows); });
    if (allocation_at(to).type == cudaMemoryTypeUnregistered)
        finish(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, uint32_t, int32_t priority) {
    return create(stream, priority);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int32_t *priority) {
    *priority = stream->priority;
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    (void)spares_capture();
    if (stream)
        return last_error = cudaErrorNotReady;
    finish(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    *status = stream && stream == captured_stream ? cudaStreamCaptureStatusActive
                                                  : cudaStreamCaptureStatusNone;
    return outcome_on_device(true);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    std::swap(*mode, capture_mode);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    is_capture_spoilt = false;
    captured_stream = stream;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *graph) {
    *graph = nullptr;
    captured_stream = nullptr;
    return outcome(!is_capture_spoilt);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, uint32_t) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

/* A wait that fails has waited all the same, since a device that has faulted does no more. */
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    finish(stream);
    return outcome_on_device(true);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, uint32_t) {
    if (const cudaError_t error = outcome_on_device(event))
        return error;
    simt::enqueue(stream, [place = place_of(event)] { simt::run_up_to(place); });
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (const cudaError_t error = outcome_on_device(event && event->device == device_of(stream)))
        return error;
    const simt::place_in_backlog place = simt::end_of(work_of(stream));
    const std::lock_guard<std::mutex> guard(registry_lock);
    event->recorded = place;
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    simt::run_up_to(place_of(event));
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    if (event)
        simt::run_up_to(place_of(event));
    return outcome_on_device(event && spares_capture());
}

#include "device/place_cuda.cuh"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

namespace {

/* The runtime knows only each device's primary context. These calls of the driver API reach any.
 * They are taken from a driver that is loaded already, so asking never starts CUDA. */
struct context_calls {
    int32_t (*get_current)(void **context);
    int32_t (*set_current)(void *context);
    int32_t (*get_device)(int32_t *device);
};

int32_t is_driver(dl_phdr_info *library, size_t /*size*/, void * /*user*/) {
    return strstr(library->dlpi_name, "libcuda.so") != nullptr;
}

/* For a library that is not loaded, dlopen would search the disk even so. */
context_calls find_context_calls() {
    const bool is_loaded = !IS_EMULATED && dl_iterate_phdr(is_driver, nullptr);
    void *driver = is_loaded ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (!driver)
        return {};
    context_calls calls;
    calls.get_current =
        reinterpret_cast<decltype(calls.get_current)>(dlsym(driver, "cuCtxGetCurrent"));
    calls.set_current =
        reinterpret_cast<decltype(calls.set_current)>(dlsym(driver, "cuCtxSetCurrent"));
    calls.get_device =
        reinterpret_cast<decltype(calls.get_device)>(dlsym(driver, "cuCtxGetDevice"));
    (void)dlclose(driver);
    return calls.get_current && calls.set_current && calls.get_device ? calls : context_calls{};
}

/* For after a call of the runtime, which has then loaded the driver if there is one. */
const context_calls &loaded_calls() {
    static const context_calls calls = find_context_calls();
    return calls;
}

void *current_context(const context_calls &calls) {
    void *context = nullptr;
    return calls.get_current && calls.get_current(&context) == 0 ? context : nullptr;
}

cudaError_t make_current(cuda_place place) {
    if (!place.context)
        return cudaSetDevice(static_cast<int32_t>(place.device));
    const context_calls &calls = loaded_calls();
    const bool is_current = current_context(calls) == place.context ||
                            (calls.set_current && calls.set_current(place.context) == 0);
    return is_current ? cudaSuccess : cudaErrorInvalidValue;
}

} // namespace

void *cuda_callers_context(uint32_t device) {
    const context_calls calls = find_context_calls();
    void *context = current_context(calls);
    int32_t its_device = -1;
    return context && calls.get_device(&its_device) == 0 &&
                   its_device == static_cast<int32_t>(device)
               ? context
               : nullptr;
}

/* While any thread captures a graph, CUDA by default refuses allocations and waits on every other
 * thread too, and spoils the capture. The relaxed mode says that ours have no part in it. */
cudaError_t cuda_enter_place(cuda_place place) {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    const cudaError_t result = make_current(place);
    return result ? result : cudaThreadExchangeStreamCaptureMode(&mode);
}

place_scope::place_scope(cuda_place place) : entered(place) {
    int32_t device = 0;
    if ((result = cudaGetDevice(&device)) ||
        (result = cudaThreadExchangeStreamCaptureMode(&capture_mode)))
        return;
    previous = {static_cast<uint32_t>(device), current_context(loaded_calls())};
    has_entered = true;
    result = make_current(place);
}

place_scope::~place_scope() {
    if (!has_entered)
        return;
    if (previous.context || previous.device != entered.device)
        (void)make_current(previous);
    (void)cudaThreadExchangeStreamCaptureMode(&capture_mode);
}

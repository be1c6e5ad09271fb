/* Which CUDA context a thread works in. The library is a guest in its caller's process, so it uses
 * the caller's context, and puts back whatever it changes on a caller's thread. */
#ifndef DEVICE_PLACE_CUDA_CUH
#define DEVICE_PLACE_CUDA_CUH

#include "device/place.h"
#include "device/simt.cuh"

/* For the library's own threads, which stay there. */
cudaError_t cuda_enter_place(cuda_place place);

/* The same for a caller's thread, until the end of the scope. */
class place_scope {
  public:
    explicit place_scope(cuda_place place);
    ~place_scope();
    place_scope(const place_scope &) = delete;
    place_scope &operator=(const place_scope &) = delete;
    cudaError_t status() const { return result; }

  private:
    cuda_place entered, previous = {};
    cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeRelaxed;
    bool has_entered = false;
    cudaError_t result = cudaSuccess;
};

#endif

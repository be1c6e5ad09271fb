#include "tests/stress/device_copy.h"

#include "tests/support/queues.h"

device_stream *device_stream_create(void) {
    diagnosis why = {0};
    return cuda_queue_create(&(queue_setup){0}, &why);
}

void device_stream_destroy(device_stream *stream) { queue_destroy(stream); }

void *device_stream_handle(device_stream *stream) {
#ifdef GPUJ2K_HAS_KERNELS
    return test_queue_stream(stream);
#else
    (void)stream;
    return NULL;
#endif
}

void *device_copy_of(device_stream *stream, void *host, size_t size) {
    void *device = queue_take(stream, size);
    stream->ops->upload(stream, &(transfer){host, device, size, size, 1});
    return device;
}

void device_copy_back(device_stream *stream, void *host, void *device, size_t size) {
    stream->ops->download(stream, &(transfer){host, device, size, size, 1});
}

bool device_stream_finish(device_stream *stream) {
    return queue_reset(stream, false).status == GPUJ2K_OK;
}

#include "bench/bus.h"

#include "bench/gpu.h"

typedef struct {
    const bed *images;
    uint8_t *device_pixels, *device_coded;
} bus_pass;

static void cross_bus(uint8_t *host, uint8_t *device, size_t size, bool is_upload) {
    gpu_queue_copy(is_upload ? device : host, is_upload ? host : device, size,
                   gpu_stream(is_upload));
}

static void run_bus(void *context, size_t count) {
    const bus_pass *pass = context;
    const bed *images = pass->images;
    const bool is_encoding = images->work->row->is_encoding;
    for (size_t i = 0; i < count; i++) {
        cross_bus(bed_coded(images, i), pass->device_coded, *bed_size(images, i), !is_encoding);
        if (images->where.pixel_kind != DEVICE)
            cross_bus(bed_pixels(images, i), pass->device_pixels, images->work->frames->size,
                      is_encoding);
    }
    gpu_wait();
}

double images_per_second_of_bus(const bed *images) {
    const workload *work = images->work;
    uint8_t *device = gpu_allocate(images->coded_stride + work->frames->size, false);
    bus_pass pass = {images, device + images->coded_stride, device};
    const double seconds = seconds_each(work->run, run_bus, &pass, work->count, 3);
    gpu_free(device, false);
    return 1 / seconds;
}

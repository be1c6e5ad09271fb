/* Decodes a batch of files into this program's own device memory, on its own stream. */
#include <cuda_runtime_api.h>
#include <gpuj2k/gpuj2k.h>

#include "support.h"

enum { MAX_FILES = 256 };

typedef struct {
    void *bytes;
    gpuj2k_image *image;
    gpuj2k_pixels pixels;
} item;

static void check_cuda(cudaError_t error) {
    require(error == cudaSuccess, "CUDA", cudaGetErrorString(error));
}

static void prepare(item *each, const char *path, const gpuj2k_view *view) {
    size_t size;
    each->bytes = read_file(path, &size);
    gpuj2k_source source = GPUJ2K_INIT(gpuj2k_source);
    source.data = each->bytes;
    source.size = size;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    each->pixels = GPUJ2K_INIT(gpuj2k_pixels);
    require(gpuj2k_open(NULL, &source, &each->image, &report) == GPUJ2K_OK &&
                gpuj2k_get_shape(each->image, view, &each->pixels, &report) == GPUJ2K_OK,
            path, report.message);
    each->pixels.memory = GPUJ2K_DEVICE;
    check_cuda(cudaMalloc(&each->pixels.data, each->pixels.size));
}

int main(int argc, char **argv) {
    require(argc > 1 && argc - 1 <= MAX_FILES, "usage", "batch_to_device IMAGE.jp2...");
    const size_t count = (size_t)argc - 1;
    gpuj2k_config config = GPUJ2K_INIT(gpuj2k_config);
    config.backend = GPUJ2K_CUDA;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_codec *codec;
    require(gpuj2k_codec_create(&config, &codec, &report) == GPUJ2K_OK, "codec", report.message);

    static item items[MAX_FILES];
    static gpuj2k_decode_job jobs[MAX_FILES];
    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.flags = GPUJ2K_FOR_DISPLAY;
    for (size_t i = 0; i < count; i++) {
        prepare(&items[i], argv[i + 1], &view);
        jobs[i] = GPUJ2K_INIT(gpuj2k_decode_job);
        jobs[i].image = items[i].image;
        jobs[i].view = &view;
        jobs[i].to = &items[i].pixels;
    }

    cudaStream_t stream;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    gpuj2k_batch *batch;
    const gpuj2k_status status = gpuj2k_submit_decode(codec, jobs, count, stream, &batch, &report);
    require(status == GPUJ2K_OK, "submit", report.message);

    /* Whatever follows on the stream sees the pixels: your kernels, or here a copy. */
    static uint8_t first_bytes[MAX_FILES];
    for (size_t i = 0; i < count; i++)
        check_cuda(cudaMemcpyAsync(&first_bytes[i], items[i].pixels.data, 1, cudaMemcpyDeviceToHost,
                                   stream));
    check_cuda(cudaStreamSynchronize(stream));

    const int failed = gpuj2k_batch_wait(batch, -1) != GPUJ2K_OK; /* a bad image fails alone */
    for (size_t i = 0; i < count; i++) {
        if (gpuj2k_batch_report(batch, i, &report) == GPUJ2K_OK)
            printf("%s: %ux%u, first byte %u\n", argv[i + 1], items[i].pixels.width,
                   items[i].pixels.height, first_bytes[i]);
        else
            fprintf(stderr, "%s: %s\n", argv[i + 1], report.message);
        check_cuda(cudaFree(items[i].pixels.data));
        gpuj2k_close(items[i].image);
        free(items[i].bytes);
    }
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
    check_cuda(cudaStreamDestroy(stream));
    return failed;
}

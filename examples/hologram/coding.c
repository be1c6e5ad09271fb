/* libgpuj2k, fed from this program's device memory on this program's stream. */
#include "examples/hologram/hologram.h"

static uint64_t finish(gpuj2k_status submitted, gpuj2k_batch *batch) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    require(submitted == GPUJ2K_OK, "gpuj2k", gpuj2k_status_name(submitted));
    (void)gpuj2k_batch_wait(batch, -1);
    require(gpuj2k_batch_report(batch, 0, &report) == GPUJ2K_OK, "gpuj2k", report.message);
    gpuj2k_batch_destroy(batch);
    return report.bytes;
}

static gpuj2k_pixels describe(const optical_bench *bench, int16_t *samples, uint32_t components) {
    gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
    pixels.memory = GPUJ2K_DEVICE;
    pixels.sample_type = GPUJ2K_S16;
    pixels.width = bench->grid.width;
    pixels.height = bench->grid.height;
    pixels.components = components;
    pixels.data = samples;
    pixels.size = bench->count * components * sizeof *samples;
    return pixels;
}

/* The kernel that writes the samples may still be running: the stream keeps the order. */
static gpuj2k_source encode(gpuj2k_codec *codec, const gpuj2k_pixels *pixels, uint64_t cap,
                            cudaStream_t stream) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    coding.target_bytes = cap;
    gpuj2k_sink sink = GPUJ2K_INIT(gpuj2k_sink);
    gpuj2k_encode_job job = GPUJ2K_INIT(gpuj2k_encode_job);
    job.from = pixels;
    job.coding = &coding;
    job.to = &sink;
    sink.capacity = gpuj2k_encode_bound(&job);
    sink.data = allocate(sink.capacity + 1, 1);

    gpuj2k_batch *batch;
    const gpuj2k_status status = gpuj2k_submit_encode(codec, &job, 1, stream, &batch, NULL);
    gpuj2k_source coded = GPUJ2K_INIT(gpuj2k_source);
    coded.data = sink.data;
    coded.size = finish(status, batch);
    return coded;
}

static void decode(gpuj2k_codec *codec, const gpuj2k_source *coded, const gpuj2k_pixels *pixels,
                   cudaStream_t stream) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_image *image;
    require(gpuj2k_open(codec, coded, &image, &report) == GPUJ2K_OK, "gpuj2k", report.message);
    gpuj2k_decode_job job = GPUJ2K_INIT(gpuj2k_decode_job);
    job.image = image;
    job.to = pixels;
    gpuj2k_batch *batch;
    const gpuj2k_status status = gpuj2k_submit_decode(codec, &job, 1, stream, &batch, NULL);
    (void)finish(status, batch);
    gpuj2k_close(image);
}

uint64_t round_trip(gpuj2k_codec *codec, const optical_bench *bench, int16_t *decoded,
                    int16_t *samples, uint32_t components, uint64_t cap) {
    const gpuj2k_pixels from = describe(bench, samples, components);
    const gpuj2k_pixels to = describe(bench, decoded, components);
    const gpuj2k_source coded = encode(codec, &from, cap, bench->stream);
    decode(codec, &coded, &to, bench->stream);
    free((void *)coded.data);
    return coded.size;
}

#include "bench/ours.h"

#include <stdlib.h>

#include "bench/gpu.h"

static flight open_streams(gpuj2k_codec *codec, const byte_array *streams, size_t count) {
    const flight work = {.images = allocate_zeroed(count, sizeof *work.images), .count = count};
    for (size_t i = 0; i < count; i++) {
        const gpuj2k_source source = {
            .struct_size = sizeof source, .data = streams[i].data, .size = streams[i].size};
        gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
        if (gpuj2k_open(codec, &source, &work.images[i], &report) != GPUJ2K_OK)
            give_up("cannot open a stream: %s", report.message);
    }
    return work;
}

flight submit_decoding(gpuj2k_codec *codec, const byte_array *streams, const gpuj2k_view *view,
                       const gpuj2k_pixels *targets, size_t count, void *stream) {
    flight work = open_streams(codec, streams, count);
    gpuj2k_decode_job *jobs = allocate_zeroed(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i] = (gpuj2k_decode_job){
            .struct_size = sizeof *jobs, .image = work.images[i], .view = view, .to = &targets[i]};
    gpuj2k_report refusal = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_submit_decode(codec, jobs, count, stream, &work.batch, &refusal) != GPUJ2K_OK)
        give_up("cannot submit a batch: %s", refusal.message);
    free(jobs);
    return work;
}

static flight submit_encoding(gpuj2k_codec *codec, const gpuj2k_pixels *sources,
                              const gpuj2k_coding *coding, const byte_array *room, size_t count,
                              void *stream) {
    flight work = {.count = count};
    gpuj2k_encode_job *jobs = allocate_zeroed(count, sizeof *jobs);
    gpuj2k_sink *sinks = allocate_zeroed(count, sizeof *sinks);
    for (size_t i = 0; i < count; i++) {
        sinks[i] = (gpuj2k_sink){
            .struct_size = sizeof *sinks, .data = room[i].data, .capacity = room[i].size};
        jobs[i] = (gpuj2k_encode_job){
            .struct_size = sizeof *jobs, .from = &sources[i], .coding = coding, .to = &sinks[i]};
    }
    gpuj2k_report refusal = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_submit_encode(codec, jobs, count, stream, &work.batch, &refusal) != GPUJ2K_OK)
        give_up("cannot submit a batch: %s", refusal.message);
    free(jobs);
    free(sinks);
    return work;
}

flight submit_transcoding(gpuj2k_codec *codec, const byte_array *streams, const gpuj2k_pixels *room,
                          size_t count) {
    flight work = open_streams(codec, streams, count);
    gpuj2k_transcode_job *jobs = allocate_zeroed(count, sizeof *jobs);
    gpuj2k_sink *sinks = allocate_zeroed(count, sizeof *sinks);
    for (size_t i = 0; i < count; i++) {
        sinks[i] = (gpuj2k_sink){sizeof *sinks, .data = room[i].data, .capacity = room[i].size};
        jobs[i] = (gpuj2k_transcode_job){sizeof *jobs, GPUJ2K_HT, work.images[i], .to = &sinks[i]};
    }
    gpuj2k_report refusal = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_submit_transcode(codec, jobs, count, &work.batch, &refusal) != GPUJ2K_OK)
        give_up("cannot submit a batch: %s", refusal.message);
    free(jobs);
    free(sinks);
    return work;
}

void finish_flight(flight *work, size_t *sizes) {
    gpuj2k_batch_wait(work->batch, -1);
    for (size_t i = 0; i < work->count; i++) {
        gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
        if (gpuj2k_batch_report(work->batch, i, &report) != GPUJ2K_OK)
            give_up("image %zu of a batch failed: %s", i, report.message);
        if (sizes)
            sizes[i] = report.bytes;
    }
    gpuj2k_batch_destroy(work->batch);
    for (size_t i = 0; work->images && i < work->count; i++)
        gpuj2k_close(work->images[i]);
    free(work->images);
}

static flight submit(const our_pass *pass, size_t first, void *stream) {
    const bed *images = pass->images;
    const workload *work = images->work;
    gpuj2k_pixels *pixels = allocate_zeroed(pass->batch_size, sizeof *pixels);
    byte_array *coded = allocate_zeroed(pass->batch_size, sizeof *coded);
    for (size_t i = 0; i < pass->batch_size; i++) {
        pixels[i] = *work->frames;
        pixels[i].memory = images->where.pixel_kind == DEVICE ? GPUJ2K_DEVICE : GPUJ2K_HOST;
        if (pass->view) /* the view gives the size */
            pixels[i].width = pixels[i].height = 0;
        pixels[i].data = bed_pixels(images, first + i);
        coded[i] = (byte_array){bed_coded(images, first + i), work->row->is_encoding
                                                                  ? images->coded_stride
                                                                  : *bed_size(images, first + i)};
    }
    const flight submitted =
        work->is_transcoding ? submit_transcoding(pass->codec, coded, pixels, pass->batch_size)
        : work->row->is_encoding
            ? submit_encoding(pass->codec, pixels, &work->coding, coded, pass->batch_size, stream)
            : submit_decoding(pass->codec, coded, pass->view, pixels, pass->batch_size, stream);
    free(pixels);
    free(coded);
    return submitted;
}

static size_t *output_sizes(const bed *images, size_t first) {
    if (images->work->is_transcoding)
        return &images->transcoded_sizes[first % images->where.outputs];
    return images->work->row->is_encoding ? bed_size(images, first) : NULL;
}

void run_ours(void *context, size_t count) {
    const our_pass *pass = context;
    const workload *work = pass->images->work;
    const size_t batches = count / pass->batch_size, depth = pass->batches_in_flight;
    flight flights[2] = {0};
    for (size_t step = 0; step < batches + depth; step++) {
        const size_t slot = step % depth;
        if (step >= depth)
            finish_flight(&flights[slot],
                          output_sizes(pass->images, (step - depth) * pass->batch_size));
        if (step < batches)
            flights[slot] =
                submit(pass, step * pass->batch_size, work->run->has_gpu ? gpu_stream(slot) : NULL);
    }
    if (work->run->has_gpu)
        gpu_wait();
}

double time_ours(const bed *images, size_t batch_size, size_t batches_in_flight, phrase *notes) {
    our_pass pass = {create_main_codec(images->work->run), images, batch_size, batches_in_flight,
                     NULL};
    const size_t count = batch_size * batches_in_flight;
    run_ours(&pass, count);
    bed_clear_outputs(images);
    const double seconds = seconds_each(images->work->run, run_ours, &pass, count, 3);
    const gpuj2k_usage usage = usage_of(pass.codec);
    gpuj2k_codec_destroy(pass.codec);
    *notes =
        phrase_of("%s, peak %.0f MiB on the device and %.0f on the host",
                  bed_check(images, count, true).chars, (double)usage.peak_device_bytes / MEBIBYTE,
                  (double)usage.peak_host_bytes / MEBIBYTE);
    return seconds;
}

double batch_rate(const workload *work, memory_kind pixels, memory_kind coded, phrase *notes) {
    bed images = bed_lay(work, (placement){pixels, coded, .outputs = 2 * work->count});
    const double rate = 1 / time_ours(&images, work->count, 2, notes);
    bed_free(&images);
    return rate;
}

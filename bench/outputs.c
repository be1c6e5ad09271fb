/* Checks what a timed pass left in its buffers. */
#include <stdlib.h>
#include <string.h>

#include "bench/ours.h"

typedef struct {
    const bed *images;
    uint32_t tolerance;
    uint8_t *staging; /* a frame for each worker */
    double *psnr;     /* of each decoded stream */
    size_t first;
} inspection;

static void check_pixels(void *context, size_t index, uint32_t worker) {
    const inspection *look = context;
    const bed *images = look->images;
    const gpuj2k_pixels *expected = &images->work->frames[index % images->work->count];
    uint8_t *samples = bed_pixels(images, index), *interleaved = NULL;
    if (images->where.pixel_kind == DEVICE) {
        copy_memory(DEVICE, look->staging + worker * expected->size, samples, expected->size);
        samples = look->staging + worker * expected->size;
    }
    if (images->where.is_planar) {
        interleaved = reallocate(NULL, expected->size);
        picture_reorder(expected, interleaved, samples, false);
    }
    const distance error = picture_distance(expected, interleaved ? interleaved : samples);
    if (error.peak > look->tolerance)
        give_up("%s: image %zu is off by up to %u", images->work->row->name, index, error.peak);
    free(interleaved);
}

static byte_array stream_of(const bed *images, size_t index) {
    if (images->work->is_transcoding)
        return (byte_array){bed_pixels(images, index), images->transcoded_sizes[index]};
    return (byte_array){bed_coded(images, index), *bed_size(images, index)};
}

static void judge_decoding(void *context, size_t offset, uint32_t worker) {
    (void)worker;
    const inspection *look = context;
    const workload *work = look->images->work;
    const size_t index = look->first + offset;
    const gpuj2k_pixels *frame = &work->frames[index];
    const distance error = picture_distance(frame, look->staging + offset * frame->size);
    look->psnr[index] = picture_psnr(frame, error);
    const bool adds_loss = work->row->is_lossy && work->row->is_encoding;
    if (adds_loss ? look->psnr[index] < LEAST_PLAUSIBLE_PSNR : error.peak > 0)
        give_up("%s: stream %zu decodes to samples that are off by up to %u", work->row->name,
                index, error.peak);
}

/* Decodes as many streams as the staging memory holds. */
static void decode_group(gpuj2k_codec *codec, inspection *look, size_t count) {
    gpuj2k_pixels *targets = allocate_zeroed(count, sizeof *targets);
    byte_array *streams = allocate_zeroed(count, sizeof *streams);
    for (size_t i = 0; i < count; i++) {
        targets[i] = *look->images->work->frames;
        targets[i].data = look->staging + i * targets[i].size;
        streams[i] = stream_of(look->images, look->first + i);
    }
    flight decoding = submit_decoding(codec, streams, NULL, targets, count, NULL);
    finish_flight(&decoding, NULL);
    run_in_parallel(count, judge_decoding, look);
    free(targets);
    free(streams);
}

static double mean_psnr_of_streams(inspection *look, size_t count) {
    gpuj2k_codec *codec = create_main_codec(look->images->work->run);
    look->psnr = allocate_zeroed(count, sizeof *look->psnr);
    for (look->first = 0; look->first < count; look->first += available_threads())
        decode_group(codec, look, smaller_of((uint32_t)(count - look->first), available_threads()));
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += look->psnr[i];
    free(look->psnr);
    gpuj2k_codec_destroy(codec);
    return sum / (double)count;
}

static void compare_with_first_copy(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const bed *images = ((const inspection *)context)->images;
    if (!bytes_equal(stream_of(images, index), stream_of(images, index % images->work->count)))
        give_up("%s: one frame gave two streams", images->work->row->name);
}

static byte_array first_stream_from_cpu(const workload *work) {
    gpuj2k_codec *codec = create_cpu_codec(0);
    byte_array stream = {0};
    if (work->is_transcoding) {
        stream.data = reallocate(NULL, work->frames->size);
        const gpuj2k_pixels room = {.data = stream.data, .size = work->frames->size};
        flight transcoding = submit_transcoding(codec, work->streams, &room, 1);
        finish_flight(&transcoding, &stream.size);
    } else {
        stream = encode_picture(codec, work->frames, &work->coding);
    }
    gpuj2k_codec_destroy(codec);
    return stream;
}

static void check_our_promises(const bed *images, size_t count) {
    const workload *work = images->work;
    for (size_t i = 0; work->row->is_encoding && i < count; i++)
        if (work->coding.target_bytes && *bed_size(images, i) > work->coding.target_bytes)
            give_up("%s: stream %zu is over its cap", work->row->name, i);
    byte_array reference = first_stream_from_cpu(work);
    if (!bytes_equal(reference, stream_of(images, 0)))
        give_up("%s: the CPU back end writes other bytes", work->row->name);
    bytes_free(&reference);
}

phrase bed_check(const bed *images, size_t count, bool is_ours) {
    const workload *work = images->work;
    inspection look = {.images = images,
                       .tolerance = !is_ours && work->row->is_lossy,
                       .staging = buffer_reserve(&work->run->staging,
                                                 work->run->has_gpu ? PINNED : PAGEABLE,
                                                 available_threads() * work->frames->size)};
    phrase notes = phrase_of("%.2f:1", (double)work->frames->size / bed_mean_size(images, count));
    if (!work->row->is_encoding && !work->is_transcoding) {
        run_in_parallel(count, check_pixels, &look);
        return notes;
    }
    const double psnr = mean_psnr_of_streams(&look, count < work->count ? count : work->count);
    if (work->row->is_lossy && work->row->is_encoding)
        phrase_append(&notes, " at %.2f dB", psnr);
    run_in_parallel(count, compare_with_first_copy, &look);
    if (is_ours)
        check_our_promises(images, count);
    return notes;
}

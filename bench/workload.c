#include "bench/workload.h"

#include <stdlib.h>
#include <string.h>

#include "conformance/support/openjpeg_peer.h"
#include "conformance/support/openjph_peer.h"

enum { LOSSY_RATIO = 10, STREAM_ALIGNMENT = 4096 };
static const double LOSSY_HT_STEP = 0.016;

#define ON_4K(row_name, ...)                                                                       \
    { .name = row_name, .source = PHOTO, .batch_multiple = 1, __VA_ARGS__ }

const scenario SCENARIOS[SCENARIO_COUNT] = {
    [DECODE_4K] = ON_4K("decode-4k-part1-lossless", .target = 17),
    [DECODE_4K_LOSSY] = ON_4K("decode-4k-part1-lossy", .is_lossy = true, .target = 10),
    [DECODE_4K_HT] = ON_4K("decode-4k-ht-lossless", .is_ht = true),
    [DECODE_4K_HT_LOSSY] =
        ON_4K("decode-4k-ht-lossy", .is_ht = true, .is_lossy = true, .target = 3.5),
    [DECODE_CT] = {"decode-ct", CT_SLICE, .batch_multiple = 16, .target = 20},
    [DECODE_TILES] = {"decode-tiles", TILE, .is_lossy = true, .batch_multiple = 32, .target = 35},
    [ENCODE_4K] = ON_4K("encode-4k-part1-lossless", .is_encoding = true, .target = 22),
    [ENCODE_4K_LOSSY] =
        ON_4K("encode-4k-part1-lossy", .is_encoding = true, .is_lossy = true, .target = 24),
    [ENCODE_4K_HT] = ON_4K("encode-4k-ht-lossless", .is_encoding = true, .is_ht = true)};

static void cut_frame(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const workload *work = context;
    work->frames[index] = picture_frame(&work->run->sources[work->row->source], index);
}

static void encode_with_peer(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const workload *work = context;
    const bool is_lossy = work->row->is_lossy;
    planar image = planar_from_pixels(&work->frames[index]);
    const openjpeg_writing options = openjpeg_defaults(&image, is_lossy ? LOSSY_RATIO : 0);
    byte_array *stream = &work->streams[index];
    phrase why;
    if (work->row->is_ht ? !openjph_encode(&image, is_lossy ? LOSSY_HT_STEP : 0, NULL, stream, &why)
                         : !openjpeg_encode(&image, &options, stream, &why))
        give_up("%s", why.chars);
    planar_free(&image);
}

/* What a lossy stream must decode to is what the CPU back end makes of it. */
static void replace_with_decoding(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const workload *work = context;
    gpuj2k_codec *codec = create_cpu_codec(1);
    const gpuj2k_pixels decoded = decode_picture(codec, work->streams[index]);
    gpuj2k_codec_destroy(codec);
    gpuj2k_pixels *frame = &work->frames[index];
    if (picture_psnr(frame, picture_distance(frame, decoded.data)) < LEAST_PLAUSIBLE_PSNR)
        give_up("%s: the CPU back end decodes frame %zu wrongly", work->row->name, index);
    memcpy(frame->data, decoded.data, frame->size);
    gpuj2k_free(decoded.data);
}

static void write_streams(workload *work) {
    work->streams = allocate_zeroed(work->count, sizeof *work->streams);
    if (!work->run->writes_own_streams || work->row->is_ht || work->row->source != PHOTO) {
        run_in_parallel(work->count, encode_with_peer, work);
    } else {
        gpuj2k_codec *codec = create_main_codec(work->run);
        for (size_t i = 0; i < work->count; i++)
            work->streams[i] = encode_picture(codec, &work->frames[i], &work->coding);
        gpuj2k_codec_destroy(codec);
    }
    if (work->row->is_lossy)
        run_in_parallel(work->count, replace_with_decoding, work);
}

gpuj2k_coding coding_of(session *run, const scenario *row) {
    const gpuj2k_pixels *source = source_picture(run, row->source);
    return (gpuj2k_coding){.struct_size = sizeof(gpuj2k_coding),
                           .flags = row->is_ht ? GPUJ2K_HT : 0,
                           .target_bytes = row->is_lossy ? source->size / LOSSY_RATIO : 0};
}

workload workload_create(session *run, const scenario *row) {
    workload work = {.run = run,
                     .row = row,
                     .count = larger_of(shrunk(run, run->batch * row->batch_multiple), 2),
                     .coding = coding_of(run, row)};
    work.frames = allocate_zeroed(work.count, sizeof *work.frames);
    run_in_parallel(work.count, cut_frame, &work);
    if (!row->is_encoding)
        write_streams(&work);
    return work;
}

void workload_free(workload *work) {
    for (size_t i = 0; i < work->count; i++) {
        free(work->frames[i].data);
        if (work->streams)
            bytes_free(&work->streams[i]);
    }
    free(work->frames);
    free(work->streams);
}

bool workload_is_possible(session *run, const scenario *row, const char *name) {
    const bool is_possible = !row->is_ht || row->is_encoding || openjph_version();
    if (!is_possible)
        print_skipped(run, name, "OpenJPH writes its streams; see scripts/fetch-peers");
    return is_possible;
}

static size_t pixel_buffers(const bed *images) {
    return images->work->row->is_encoding ? images->work->count : images->where.outputs;
}

static size_t coded_buffers(const bed *images) {
    return images->work->row->is_encoding ? images->where.outputs : images->work->count;
}

uint8_t *bed_pixels(const bed *images, size_t image) {
    return images->pixels + image % pixel_buffers(images) * images->work->frames->size;
}

uint8_t *bed_coded(const bed *images, size_t image) {
    return images->coded + image % coded_buffers(images) * images->coded_stride;
}

size_t *bed_size(const bed *images, size_t image) {
    return &images->sizes[image % coded_buffers(images)];
}

double bed_mean_size(const bed *images, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)*bed_size(images, i);
    return sum / (double)count;
}

static void place_input(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const bed *images = context;
    const workload *work = images->work;
    const gpuj2k_pixels *frame = &work->frames[index];
    if (!work->row->is_encoding) {
        memcpy(bed_coded(images, index), work->streams[index].data, work->streams[index].size);
        *bed_size(images, index) = work->streams[index].size;
    } else if (images->where.is_planar) {
        uint8_t *planes = reallocate(NULL, frame->size);
        picture_reorder(frame, planes, frame->data, true);
        copy_memory(images->where.pixel_kind, bed_pixels(images, index), planes, frame->size);
        free(planes);
    } else {
        copy_memory(images->where.pixel_kind, bed_pixels(images, index), frame->data, frame->size);
    }
}

/* An encoder gets room to spare, but not the whole bound, since pinning memory is slow. */
static size_t coded_stride(const workload *work) {
    size_t largest = 0;
    if (work->row->is_encoding)
        largest =
            work->row->is_lossy ? work->coding.target_bytes * 5 / 4 : work->frames->size * 2 / 3;
    else
        for (size_t i = 0; i < work->count; i++)
            largest = work->streams[i].size > largest ? work->streams[i].size : largest;
    return (largest / STREAM_ALIGNMENT + 1) * STREAM_ALIGNMENT;
}

bed bed_lay(const workload *work, placement where) {
    session *run = work->run;
    if (!run->has_gpu)
        where.pixel_kind = where.coded_kind = PAGEABLE;
    bed images = {.work = work, .where = where, .coded_stride = coded_stride(work)};
    images.pixels = buffer_reserve(&run->pixels[where.pixel_kind], where.pixel_kind,
                                   pixel_buffers(&images) * work->frames->size);
    images.coded = buffer_reserve(&run->coded[where.coded_kind], where.coded_kind,
                                  coded_buffers(&images) * images.coded_stride);
    images.sizes = allocate_zeroed(coded_buffers(&images), sizeof *images.sizes);
    images.transcoded_sizes = allocate_zeroed(where.outputs, sizeof *images.transcoded_sizes);
    run_in_parallel(work->count, place_input, &images);
    bed_clear_outputs(&images);
    return images;
}

void bed_free(bed *images) {
    free(images->sizes);
    free(images->transcoded_sizes);
}

void bed_clear_outputs(const bed *images) {
    const placement *where = &images->where;
    if (images->work->row->is_encoding)
        clear_memory(where->coded_kind, images->coded, where->outputs * images->coded_stride);
    else
        clear_memory(where->pixel_kind, images->pixels,
                     where->outputs * images->work->frames->size);
}

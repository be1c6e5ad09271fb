#include <string.h>

#include "kit/subject.h"
#include "tests/stress/stress.h"

enum { MOST_SAMPLES = 1 << 20, UNWRITTEN = 0xA5, HEADER_BYTES = 200 };

gpuj2k_codec *stress_codec(gpuj2k_backend backend, uint32_t threads) {
    return create_codec((gpuj2k_config){.backend = backend,
                                        .threads = threads,
                                        .max_samples = MOST_SAMPLES,
                                        .max_work_items = MOST_SAMPLES / 16});
}

static void lay_out_planes(request *item) {
    const uint32_t count = item->pixels.components;
    item->pixels.planes = item->planes = allocate_zeroed(count, sizeof *item->planes);
    item->samples.size = 0;
    for (gpuj2k_plane *plane = item->planes; plane < item->planes + count; plane++) {
        *plane = GPUJ2K_INIT(gpuj2k_plane);
        gpuj2k_get_plane(item->image, &item->view, (uint32_t)(plane - item->planes), plane);
        plane->size = sizeof(int32_t) * plane->width * plane->height;
        item->samples.size += plane->size;
    }
}

bool request_create(request *item, gpuj2k_image *image, gpuj2k_view view) {
    *item = (request){.image = image, .view = view, .pixels = GPUJ2K_INIT(gpuj2k_pixels)};
    item->view.struct_size = sizeof view;
    gpuj2k_pixels *pixels = &item->pixels;
    if (!image || gpuj2k_get_shape(image, &item->view, pixels, NULL) != GPUJ2K_OK ||
        (double)pixels->width * pixels->height * pixels->components > MOST_SAMPLES)
        return false;
    item->samples.size = pixels->size;
    if (pixels->needs_planes)
        lay_out_planes(item);
    uint8_t *next = item->samples.data = reallocate(NULL, item->samples.size);
    memset(next, UNWRITTEN, item->samples.size);
    pixels->data = item->planes ? NULL : next;
    for (uint32_t c = 0; item->planes && c < pixels->components; next += item->planes[c++].size)
        item->planes[c].data = next;
    return true;
}

void request_free(request *item) {
    free(item->planes);
    bytes_free(&item->samples);
}

void decode_requests(gpuj2k_codec *codec, request *items, size_t count) {
    gpuj2k_decode_job *jobs = allocate_zeroed(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i] = (gpuj2k_decode_job){sizeof *jobs, .image = items[i].image, .view = &items[i].view,
                                      .to = &items[i].pixels};
    gpuj2k_batch *batch = NULL;
    if (gpuj2k_submit_decode(codec, jobs, count, NULL, &batch, NULL) != GPUJ2K_OK)
        give_up("a decoding batch was refused");
    gpuj2k_batch_wait(batch, -1);
    for (size_t i = 0; i < count; i++) {
        items[i].report = GPUJ2K_INIT(gpuj2k_report);
        gpuj2k_batch_report(batch, i, &items[i].report);
    }
    gpuj2k_batch_destroy(batch);
    free(jobs);
}

void encode_specimens(gpuj2k_codec *codec, const specimen *items, size_t count) {
    gpuj2k_encode_job *jobs = allocate_zeroed(count, sizeof *jobs);
    gpuj2k_sink *sinks = allocate_zeroed(count, sizeof *sinks);
    byte_array *streams = allocate_zeroed(count, sizeof *streams);
    for (size_t i = 0; i < count; i++) {
        sinks[i] = (gpuj2k_sink){sizeof *sinks, .user = &streams[i], .write_at = bytes_write_at};
        jobs[i] = (gpuj2k_encode_job){sizeof *jobs, .from = &items[i].input.pixels,
                                      .coding = &items[i].coding, .to = &sinks[i]};
    }
    gpuj2k_batch *batch = NULL;
    if (gpuj2k_submit_encode(codec, jobs, count, NULL, &batch, NULL) != GPUJ2K_OK ||
        gpuj2k_batch_wait(batch, -1) != GPUJ2K_OK)
        give_up("an encoding batch failed");
    gpuj2k_batch_destroy(batch);
    for (size_t i = 0; i < count; i++) {
        if (!bytes_equal(streams[i], items[i].stream))
            give_up("a batch gave other bytes for %s", case_describe(&items[i].plan).chars);
        bytes_free(&streams[i]);
    }
    free(jobs);
    free(sinks);
    free(streams);
}

/* To the other block coder. */
static uint32_t transcoding_flags(const test_case *plan, bool may_keep_layers) {
    static const uint32_t LAYERS[] = {0, GPUJ2K_KEEP_LAYERS, GPUJ2K_KEEP_LAYERS | GPUJ2K_HT_SETS};
    const uint32_t flags = (plan->coding.flags ^ GPUJ2K_HT) & (GPUJ2K_HT | GPUJ2K_BOXED);
    return flags | (may_keep_layers ? LAYERS[plan->image.seed % (flags & GPUJ2K_HT ? 3 : 2)] : 0);
}

static void complete_specimen(specimen *item, gpuj2k_codec *codec) {
    item->original = case_draw(&item->plan);
    item->input = planar_pack(&item->original);
    item->coding = case_coding(&item->plan, &item->original, &item->targets);
    request whole;
    if (!request_create(&whole, open_stream(item->stream, NULL), (gpuj2k_view){0}))
        give_up("cannot open %s", case_describe(&item->plan).chars);
    decode_requests(codec, &whole, 1);
    if (whole.report.status != GPUJ2K_OK)
        give_up("%s: %s", case_describe(&item->plan).chars, whole.report.message);
    item->samples = whole.samples;
    free(whole.planes);
    gpuj2k_close(whole.image);
}

specimen *specimens_create(size_t count, const stress_options *options) {
    specimen *all = allocate_zeroed(count, sizeof *all);
    gpuj2k_codec *codec = stress_codec(GPUJ2K_CPU, 1);
    generator source = {options->seed};
    for (specimen *item = all; item < all + count; item++) {
        while (!item->stream.size) {
            item->plan = (options->has_any_kind ? case_of_any_kind
                                                : case_at_random)(&source, options->max_side);
            item->stream = case_encode(&item->plan, codec);
        }
        complete_specimen(item, codec);
        item->transcoding_flags = transcoding_flags(&item->plan, options->has_any_kind);
    }
    gpuj2k_codec_destroy(codec);
    return all;
}

void specimens_free(specimen *all, size_t count) {
    for (specimen *item = all; item < all + count; item++) {
        packed_free(&item->input);
        planar_free(&item->original);
        bytes_free(&item->stream);
        bytes_free(&item->samples);
    }
    free(all);
}

static void damage_once(generator *source, byte_array *stream) {
    const uint32_t last = (uint32_t)stream->size - 1;
    const uint32_t at =
        random_between(source, 0, random_one_in(source, 4) ? smaller_of(last, HEADER_BYTES) : last);
    const uint32_t length = random_between(source, 1, smaller_of(last + 1 - at, 32));
    switch (random_between(source, 0, 7)) {
    case 0:
        stream->size = at + 1;
        break;
    case 1:
        memmove(stream->data + at, stream->data + at + length, stream->size - at - length);
        stream->size = larger_of(last + 1 - length, 1);
        break;
    case 2:
        memset(stream->data + at, random_one_in(source, 2) ? 0xFF : 0, length);
        break;
    case 3:
        for (uint32_t i = 0; i < length; i++)
            stream->data[at + i] = (uint8_t)random_bits(source);
        break;
    default:
        stream->data[at] ^= (uint8_t)(1 << random_between(source, 0, 7));
    }
}

byte_array damaged_copy(generator *source, byte_array good) {
    byte_array stream = {0};
    bytes_write_at(&stream, 0, good.data, good.size);
    while (bytes_equal(stream, good) || random_one_in(source, 3))
        damage_once(source, &stream);
    stream.data = reallocate(stream.data, stream.size);
    return stream;
}

#include "kit/subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void print_backend(gpuj2k_backend backend) {
    gpuj2k_device device = GPUJ2K_INIT(gpuj2k_device);
    if (backend == GPUJ2K_CUDA && gpuj2k_get_device(0, &device) == GPUJ2K_OK)
        printf("Back end: cuda, on %s\n", device.name);
    else
        printf("Back end: %s\n", backend == GPUJ2K_CUDA ? "cuda" : "cpu");
}

gpuj2k_codec *create_codec(gpuj2k_config config) {
    config.struct_size = sizeof config;
    gpuj2k_codec *codec = NULL;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_codec_create(&config, &codec, &report) != GPUJ2K_OK)
        give_up("cannot create a codec: %s", report.message);
    return codec;
}

gpuj2k_usage usage_of(const gpuj2k_codec *codec) {
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    if (gpuj2k_codec_usage(codec, &usage) != GPUJ2K_OK)
        give_up("cannot read a codec's usage");
    return usage;
}

static void add_codec(subject *ours, gpuj2k_backend backend) {
    ours->codecs[ours->count++] = create_codec((gpuj2k_config){.backend = backend});
    print_backend(backend);
}

subject subject_create(const char *choice) {
    subject ours = {.report = GPUJ2K_INIT(gpuj2k_report)};
    if (!choice && !gpuj2k_device_count(&ours.report)) {
        printf("Skipped: the CUDA back end and its comparison with the CPU (%s)\n",
               ours.report.message);
        choice = "cpu";
    }
    const bool wants_both = !choice || !strcmp(choice, "both");
    if (wants_both || !strcmp(choice, "cpu"))
        add_codec(&ours, GPUJ2K_CPU);
    if (wants_both || !strcmp(choice, "cuda"))
        add_codec(&ours, GPUJ2K_CUDA);
    if (!ours.count)
        give_up("--backend takes cpu, cuda or both, not '%s'", choice);
    if (wants_both)
        printf("Every result must be identical on the two.\n");
    return ours;
}

void subject_destroy(subject *ours) {
    for (uint32_t i = 0; i < ours->count; i++)
        gpuj2k_codec_destroy(ours->codecs[i]);
}

gpuj2k_image *open_stream(byte_array stream, gpuj2k_report *report) {
    gpuj2k_source source = GPUJ2K_INIT(gpuj2k_source);
    source.data = stream.data;
    source.size = stream.size;
    gpuj2k_image *image = NULL;
    return gpuj2k_open(NULL, &source, &image, report) < 0 ? NULL : image;
}

bool read_coding(byte_array stream, gpuj2k_coding *coding) {
    gpuj2k_image *image = open_stream(stream, NULL);
    *coding = GPUJ2K_INIT(gpuj2k_coding);
    const bool is_known = image && gpuj2k_get_coding(image, coding) == GPUJ2K_OK;
    gpuj2k_close(image);
    coding->comment = NULL;
    return is_known;
}

bool is_refusal_of_cap(const gpuj2k_report *report, const gpuj2k_coding *coding) {
    return report->status == GPUJ2K_E_ARGUMENT && (coding->target_bytes || coding->layer_bytes) &&
           strstr(report->message, "header");
}

static phrase describe_report(const gpuj2k_report *report) {
    return phrase_of("%s%s%s", gpuj2k_status_name(report->status), *report->message ? ": " : "",
                     report->message);
}

/* Judges the reports of one call, the CPU's first. Back ends that disagree count as an internal
 * error, so that callers who expect a refusal do not take the disagreement for one. */
static bool conclude(subject *ours, const gpuj2k_report *reports, bool are_identical, phrase *why) {
    ours->report = reports[0];
    if (ours->count == 2 &&
        (reports[0].status != reports[1].status || reports[0].warnings != reports[1].warnings)) {
        ours->report.status = GPUJ2K_E_INTERNAL;
        return fail_because(why, "one back end gives %s, warnings %#x; the other %s, warnings %#x",
                            describe_report(&reports[0]).chars, reports[0].warnings,
                            describe_report(&reports[1]).chars, reports[1].warnings);
    }
    if (reports[0].status < 0)
        return fail_because(why, "gpuj2k: %s", describe_report(&reports[0]).chars);
    if (!are_identical) {
        ours->report.status = GPUJ2K_E_INTERNAL;
        return fail_because(why, "the back ends differ: %s", why->chars);
    }
    return true;
}

/* An interleaved description has one depth and sign for all channels; the headers have each's. */
static void take_channel_formats(byte_array stream, const gpuj2k_view *view, planar *image) {
    gpuj2k_image *opened = open_stream(stream, NULL);
    for (uint32_t c = 0; c < image->count; c++) {
        gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
        if (!opened || gpuj2k_get_plane(opened, view, c, &plane) != GPUJ2K_OK)
            give_up("gpuj2k decoded channel %u but cannot describe it", c);
        image->channels[c].bits = plane.bits;
        image->channels[c].x_subsampling = larger_of(plane.x_subsampling, 1);
        image->channels[c].y_subsampling = larger_of(plane.y_subsampling, 1);
        image->channels[c].is_signed = type_is_signed(plane.sample_type);
    }
    gpuj2k_close(opened);
}

bool subject_decode(subject *ours, byte_array stream, const gpuj2k_view *view, planar *image,
                    phrase *why) {
    gpuj2k_report reports[2] = {GPUJ2K_INIT(gpuj2k_report), GPUJ2K_INIT(gpuj2k_report)};
    planar results[2] = {0};
    for (uint32_t i = 0; i < ours->count; i++) {
        gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
        if (gpuj2k_decode(ours->codecs[i], stream.data, stream.size, view, &pixels, &reports[i]) <
            0)
            continue;
        results[i] = planar_from_pixels(&pixels);
        gpuj2k_free(pixels.data);
        take_channel_formats(stream, view, &results[i]);
    }
    const bool are_identical = ours->count == 1 || planar_matches(&results[1], &results[0], 0, why);
    const bool has_succeeded = conclude(ours, reports, are_identical, why);
    planar_free(&results[1]);
    if (!has_succeeded)
        planar_free(&results[0]);
    *image = results[0];
    return has_succeeded;
}

bool subject_decodes_to(subject *ours, byte_array stream, const gpuj2k_view *view,
                        const planar *expected, uint32_t tolerance, phrase *why) {
    planar decoded;
    const bool is_close = subject_decode(ours, stream, view, &decoded, why) &&
                          planar_matches(&decoded, expected, tolerance, why);
    planar_free(&decoded);
    return is_close;
}

static bool conclude_streams(subject *ours, const gpuj2k_report *reports, byte_array *results,
                             byte_array *stream, phrase *why) {
    const bool are_identical =
        ours->count == 1 || bytes_equal(results[0], results[1]) ||
        fail_because(why, "other bytes (%zu against %zu)", results[1].size, results[0].size);
    const bool has_succeeded = conclude(ours, reports, are_identical, why);
    bytes_free(&results[1]);
    if (!has_succeeded)
        bytes_free(&results[0]);
    *stream = results[0];
    return has_succeeded;
}

bool subject_encode(subject *ours, const planar *image, const gpuj2k_coding *coding,
                    byte_array *stream, phrase *why) {
    gpuj2k_report reports[2] = {GPUJ2K_INIT(gpuj2k_report), GPUJ2K_INIT(gpuj2k_report)};
    byte_array results[2] = {0};
    packed input = planar_pack(image);
    gpuj2k_sink sink = GPUJ2K_INIT(gpuj2k_sink);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &input.pixels, .coding = coding, .to = &sink};
    sink.capacity = gpuj2k_encode_bound(&job);
    for (uint32_t i = 0; i < ours->count; i++) {
        sink.data = results[i].data = allocate_zeroed(sink.capacity, 1);
        if (gpuj2k_encode(ours->codecs[i], &job, &reports[i]) < 0)
            continue;
        /* With no slack after the stream, a sanitizer sees a decoder that reads past it. */
        results[i] = (byte_array){reallocate(sink.data, reports[i].bytes), reports[i].bytes};
    }
    packed_free(&input);
    return conclude_streams(ours, reports, results, stream, why);
}

bool subject_transcode(subject *ours, byte_array stream, uint32_t flags, byte_array *result,
                       phrase *why) {
    gpuj2k_report reports[2] = {GPUJ2K_INIT(gpuj2k_report), GPUJ2K_INIT(gpuj2k_report)};
    byte_array results[2] = {0};
    for (uint32_t i = 0; i < ours->count; i++) {
        gpuj2k_image *image = open_stream(stream, &reports[i]);
        if (!image)
            continue;
        const gpuj2k_sink sink = {
            .struct_size = sizeof sink, .user = &results[i], .write_at = bytes_write_at};
        const gpuj2k_transcode_job job = {.struct_size = sizeof job,
                                          .flags =
                                              flags | (stream_is_boxed(stream) ? GPUJ2K_BOXED : 0U),
                                          .image = image,
                                          .to = &sink};
        gpuj2k_transcode(ours->codecs[i], &job, &reports[i]);
        gpuj2k_close(image);
    }
    return conclude_streams(ours, reports, results, result, why);
}

static bool is_ht(byte_array stream) {
    gpuj2k_coding coding;
    return read_coding(stream, &coding) && coding.flags & GPUJ2K_HT;
}

static bool swaps_coder(subject *ours, byte_array stream, const planar *expected,
                        byte_array *result, phrase *why) {
    const bool to_ht = !is_ht(stream);
    return (subject_transcode(ours, stream, to_ht ? GPUJ2K_HT : 0, result, why) &&
            (is_ht(*result) == to_ht || fail_because(why, "the block coder did not change")) &&
            subject_decodes_to(ours, *result, NULL, expected, 0, why)) ||
           fail_because(why, "to %s: %s", to_ht ? "HT" : "Part 1", why->chars);
}

verdict subject_transcodes_both_ways(subject *ours, byte_array stream, const planar *expected,
                                     phrase *detail) {
    byte_array there = {0}, back = {0};
    verdict outcome = FAILED;
    if (!swaps_coder(ours, stream, expected, &there, detail)) {
        if (!there.data && ours->report.status == GPUJ2K_E_UNSUPPORTED)
            outcome = SKIPPED;
    } else if (swaps_coder(ours, there, expected, &back, detail)) {
        *detail = phrase_of("%zu bytes, then %zu, then %zu", stream.size, there.size, back.size);
        outcome = PASSED;
    }
    bytes_free(&there);
    bytes_free(&back);
    return outcome;
}

#include "tests/encoder/every_backend.h"

#include <criterion/criterion.h>

typedef struct {
    gpuj2k_encode_job encoding;
    gpuj2k_transcode_job transcoding; /* if it has an image */
} either_job;

static outcome run_on(gpuj2k_backend backend, either_job job) {
    outcome result = {.report = GPUJ2K_INIT(gpuj2k_report)};
    const gpuj2k_sink sink = list_sink(&result.file);
    job.encoding.to = job.transcoding.to = &sink;
    gpuj2k_codec *codec = test_codec(backend);
    if (job.transcoding.image)
        gpuj2k_transcode(codec, &job.transcoding, &result.report);
    else if (gpuj2k_encode(codec, &job.encoding, &result.report) == GPUJ2K_OK)
        cr_assert_leq(result.file.count, gpuj2k_encode_bound(&job.encoding));
    gpuj2k_codec_destroy(codec);
    return result;
}

static outcome run_everywhere(either_job job) {
    const outcome result = run_on(GPUJ2K_CPU, job);
    if (!gpuj2k_device_count(NULL))
        return result;
    outcome other = run_on(GPUJ2K_CUDA, job);
    cr_assert_str_eq(other.report.message, result.report.message);
    cr_assert_eq(other.report.warnings, result.report.warnings);
    cr_assert(result.report.status || files_equal(&other.file, &result.file),
              "the back ends differ");
    list_free(&other.file);
    return result;
}

outcome encode_everywhere(const gpuj2k_pixels *pixels, gpuj2k_coding coding,
                          gpuj2k_metadata metadata) {
    coding.struct_size = sizeof coding;
    metadata.struct_size = sizeof metadata;
    return run_everywhere((either_job){.encoding = {.struct_size = sizeof(gpuj2k_encode_job),
                                                    .from = pixels,
                                                    .coding = &coding,
                                                    .metadata = &metadata}});
}

outcome transcode_everywhere(const byte_list *file, uint32_t flags,
                             const gpuj2k_metadata *metadata) {
    gpuj2k_image *image = must_open(file);
    const outcome result =
        run_everywhere((either_job){.transcoding = {.struct_size = sizeof(gpuj2k_transcode_job),
                                                    .flags = flags,
                                                    .image = image,
                                                    .metadata = metadata}});
    gpuj2k_close(image);
    return result;
}

byte_list file_of(outcome result) {
    cr_assert_eq(result.report.status, GPUJ2K_OK, "%s", result.report.message);
    cr_assert_eq(result.report.warnings, 0);
    return result.file;
}

byte_list must_encode_everywhere(const picture *image, gpuj2k_coding coding) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    return file_of(encode_everywhere(&pixels, coding, (gpuj2k_metadata){0}));
}

void expect_refused(outcome result, gpuj2k_status status, const char *words) {
    cr_expect_eq(result.report.status, status, "%s: %s", words, result.report.message);
    cr_expect_not_null(strstr(result.report.message, words), "%s: %s", words,
                       result.report.message);
    cr_expect_eq(result.file.count, 0);
    list_free(&result.file);
}

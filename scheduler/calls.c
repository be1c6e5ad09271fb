/* The public ways to open, decode, encode and transcode. Each joins a pipeline to a codec. */
#include "base/sized.h"
#include "decoder/allocation.h"
#include "decoder/pipeline.h"
#include "fidelity/pipeline.h"
#include "pixel/layout.h"
#include "scheduler/codec.h"
#include "scheduler/submit.h"
#include "transcoder/pipeline.h"

gpuj2k_status gpuj2k_open(const gpuj2k_codec *codec, const gpuj2k_source *source,
                          gpuj2k_image **image, gpuj2k_report *report) {
    const job_rules rules = codec_rules(codec);
    diagnosis why = {0};
    if (image)
        *image = image_open(source, &rules.limits, &why);
    else
        record_error(&why, GPUJ2K_E_ARGUMENT, "there is nowhere to put the image");
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

gpuj2k_status gpuj2k_decode_image(gpuj2k_codec *codec, const gpuj2k_image *image,
                                  const gpuj2k_view *view, gpuj2k_pixels *pixels, void *stream,
                                  gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_pixels ours;
    if (!pixels_read(&ours, pixels, &why))
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    const bool allocates = pixels_are_streamed(&ours) && !ours.write_rows;
    if (allocates && !allocate_pixels(image, view, &ours, &why))
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    const gpuj2k_decode_job job = {
        .struct_size = sizeof job, .image = image, .view = view, .to = allocates ? &ours : pixels};
    const gpuj2k_status status = submit_and_wait(codec, &decode_pipeline, &job, stream, report);
    if (allocates && status < 0)
        gpuj2k_free(ours.data);
    else if (allocates)
        sized_write(pixels, &ours, sizeof ours);
    return status;
}

gpuj2k_status gpuj2k_decode(gpuj2k_codec *codec, const void *data, size_t size,
                            const gpuj2k_view *view, gpuj2k_pixels *pixels, gpuj2k_report *report) {
    const gpuj2k_source source = {.struct_size = sizeof source, .data = data, .size = size};
    gpuj2k_image *image;
    gpuj2k_status status = gpuj2k_open(codec, &source, &image, report);
    if (status == GPUJ2K_OK)
        status = gpuj2k_decode_image(codec, image, view, pixels, NULL, report);
    gpuj2k_close(image);
    return status;
}

gpuj2k_status gpuj2k_encode(gpuj2k_codec *codec, const gpuj2k_encode_job *job,
                            gpuj2k_report *report) {
    return submit_and_wait(codec, &checked_encode_pipeline, job, NULL, report);
}

gpuj2k_status gpuj2k_transcode(gpuj2k_codec *codec, const gpuj2k_transcode_job *job,
                               gpuj2k_report *report) {
    return submit_and_wait(codec, &transcode_pipeline, job, NULL, report);
}

gpuj2k_status gpuj2k_submit_decode(gpuj2k_codec *codec, const gpuj2k_decode_job *jobs, size_t count,
                                   void *stream, gpuj2k_batch **batch, gpuj2k_report *report) {
    return submit_batch(codec, &decode_pipeline, jobs, count, stream, batch, report);
}

gpuj2k_status gpuj2k_submit_encode(gpuj2k_codec *codec, const gpuj2k_encode_job *jobs, size_t count,
                                   void *stream, gpuj2k_batch **batch, gpuj2k_report *report) {
    return submit_batch(codec, &checked_encode_pipeline, jobs, count, stream, batch, report);
}

gpuj2k_status gpuj2k_submit_transcode(gpuj2k_codec *codec, const gpuj2k_transcode_job *jobs,
                                      size_t count, gpuj2k_batch **batch, gpuj2k_report *report) {
    return submit_batch(codec, &transcode_pipeline, jobs, count, NULL, batch, report);
}

/* The public ways to decode. */
#include "core/sized.h"
#include "decoder/pipeline.h"
#include "decoder/request.h"
#include "pixel/layout.h"

enum { PLANE_ALIGNMENT = 64 };

gpuj2k_status gpuj2k_submit_decode(gpuj2k_codec *codec, const gpuj2k_decode_job *jobs, size_t count,
                                   void *stream, gpuj2k_batch **batch, gpuj2k_report *report) {
    return batch_submit(codec, &decode_pipeline, jobs, count, stream, batch, report);
}

/* The planes' descriptions follow their samples in the one allocation. With no memory, this only
 * gives the size. */
static uint64_t lay_out_planes(const request *wish, uint32_t type, gpuj2k_pixels *pixels) {
    const uint64_t table = pixels->size - wish->channel_count * sizeof(gpuj2k_plane);
    gpuj2k_plane *planes = pixels->data ? (gpuj2k_plane *)((uint8_t *)pixels->data + table) : NULL;
    uint64_t used = 0;
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        gpuj2k_plane plane = request_plane(wish, i);
        plane.sample_type = type ? type : plane.sample_type;
        plane.size = checked_multiply((uint64_t)plane.width * plane.height,
                                      bytes_of_sample(plane.sample_type));
        if (planes) {
            plane.data = (uint8_t *)pixels->data + used;
            planes[i] = plane;
        }
        used = checked_add(used, round_up(min_u64(plane.size, INT64_MAX), PLANE_ALIGNMENT));
    }
    pixels->planes = planes;
    return checked_add(used, wish->channel_count * sizeof(gpuj2k_plane));
}

static bool allocate_pixels(const gpuj2k_image *image, const gpuj2k_view *view,
                            gpuj2k_pixels *pixels, diagnosis *why) {
    request wish;
    uint64_t samples;
    if (pixels->memory != GPUJ2K_HOST)
        return fail(why, GPUJ2K_E_ARGUMENT, "device pixels need the caller's own memory");
    if (!request_init(&wish, image, view, why) || !request_count_samples(&wish, &samples, why))
        return false;
    const uint32_t type = pixels->sample_type;
    *pixels = request_shape(&wish);
    pixels->sample_type = type ? type : pixels->sample_type;
    pixels->size = pixels->needs_planes
                       ? lay_out_planes(&wish, type, pixels)
                       : checked_multiply(samples, bytes_of_sample(pixels->sample_type));
    pixels->data = pixels->size <= PTRDIFF_MAX ? pages_supplier.acquire(pixels->size) : NULL;
    if (pixels->data && pixels->needs_planes)
        lay_out_planes(&wish, type, pixels);
    return pixels->data || fail_memory(why);
}

static gpuj2k_status decode_image(gpuj2k_codec *codec, const gpuj2k_image *image,
                                  const gpuj2k_view *view, gpuj2k_pixels *theirs,
                                  gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_pixels pixels;
    if (!pixels_read(&pixels, theirs, &why))
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    const bool allocates = pixels_are_streamed(&pixels) && !pixels.write_rows;
    if (allocates && !allocate_pixels(image, view, &pixels, &why))
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    const gpuj2k_decode_job job = {.struct_size = sizeof job,
                                   .image = image,
                                   .view = view,
                                   .to = allocates ? &pixels : theirs};
    const gpuj2k_status status = batch_run_one(codec, &decode_pipeline, &job, report);
    if (allocates && status < 0)
        gpuj2k_free(pixels.data);
    else if (allocates)
        sized_write(theirs, &pixels, sizeof pixels);
    return status;
}

gpuj2k_status gpuj2k_decode(gpuj2k_codec *codec, const void *data, size_t size,
                            const gpuj2k_view *view, gpuj2k_pixels *pixels, gpuj2k_report *report) {
    const gpuj2k_source source = {.struct_size = sizeof source, .data = data, .size = size};
    gpuj2k_image *image;
    gpuj2k_status status = gpuj2k_open(codec, &source, &image, report);
    if (status == GPUJ2K_OK)
        status = decode_image(codec, image, view, pixels, report);
    gpuj2k_close(image);
    return status;
}

void gpuj2k_free(void *data) { free(data); }

#include "decoder/allocation.h"

#include "decoder/view.h"
#include "pixel/layout.h"

enum { PLANE_ALIGNMENT = 64 };

/* The planes' descriptions follow their samples in the one allocation. With no memory, this only
 * gives the size. */
static uint64_t lay_out_planes(const decode_request *request, uint32_t type,
                               gpuj2k_pixels *pixels) {
    const uint64_t table = pixels->size - request->channel_count * sizeof(gpuj2k_plane);
    gpuj2k_plane *planes = pixels->data ? (gpuj2k_plane *)((uint8_t *)pixels->data + table) : NULL;
    uint64_t used = 0;
    for (uint32_t i = 0; i < request->channel_count; i++) {
        gpuj2k_plane plane = request_plane(request, i);
        plane.sample_type = type ? type : plane.sample_type;
        plane.size = checked_multiply((uint64_t)plane.width * plane.height,
                                      bytes_of_type(plane.sample_type));
        if (planes) {
            plane.data = (uint8_t *)pixels->data + used;
            planes[i] = plane;
        }
        used = checked_add(used, round_up(min_u64(plane.size, INT64_MAX), PLANE_ALIGNMENT));
    }
    pixels->planes = planes;
    return checked_add(used, request->channel_count * sizeof(gpuj2k_plane));
}

bool allocate_pixels(const gpuj2k_image *image, const gpuj2k_view *view, gpuj2k_pixels *pixels,
                     diagnosis *why) {
    decode_request request;
    uint64_t samples;
    if (pixels->memory != GPUJ2K_HOST)
        return fail(why, GPUJ2K_E_ARGUMENT, "device pixels need the caller's own memory");
    if (!request_init(&request, image, view, why) ||
        !request_count_samples(&request, &samples, why))
        return false;
    const uint32_t type = pixels->sample_type;
    *pixels = request_shape(&request);
    pixels->sample_type = type ? type : pixels->sample_type;
    pixels->size = pixels->needs_planes
                       ? lay_out_planes(&request, type, pixels)
                       : checked_multiply(samples, bytes_of_type(pixels->sample_type));
    pixels->data = pixels->size <= PTRDIFF_MAX ? pages_supplier.acquire(pixels->size) : NULL;
    if (pixels->data && pixels->needs_planes)
        lay_out_planes(&request, type, pixels);
    return pixels->data || fail_memory(why);
}

void gpuj2k_free(void *data) { free(data); }

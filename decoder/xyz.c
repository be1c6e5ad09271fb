#include "decoder/xyz.h"

#include "pixel/xyz.h"

static bool has_xyz_channels(const decode_request *request) {
    const component_size *sizes = request->image->stream->size.components;
    bool suits = request_available_channels(request) >= XYZ_CHANNELS && !request->conversion &&
                 !request->keeps_colour_transform;
    for (uint32_t c = 0; suits && c < XYZ_CHANNELS; c++) {
        const image_channel own = request_channel(request, c), first = request_channel(request, 0);
        suits = !own.palette && !own.alpha && !own.is_signed && !request_rereads(request, c) &&
                own.bits == first.bits && own.bits <= DEEPEST_RGB &&
                sizes[own.component].x_step == sizes[first.component].x_step &&
                sizes[own.component].y_step == sizes[first.component].y_step &&
                (request_available_channels(request) == XYZ_CHANNELS ||
                 sizes[own.component].x_step * sizes[own.component].y_step == 1);
    }
    return suits;
}

bool xyz_init(decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    if (view->xyz_to == GPUJ2K_RGB_NONE)
        return true;
    if (!rgb_is_known(view->xyz_to))
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown kind of RGB");
    if (!has_xyz_channels(request))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "converting from X'Y'Z' takes three unsigned colours of one size and depth, of "
                    "up to 16 bits");
    request->xyz_to = (gpuj2k_rgb)view->xyz_to;
    request->converted_channels = XYZ_CHANNELS;
    bool is_srgb = view->xyz_to == GPUJ2K_RGB_SRGB && request->channel_count >= XYZ_CHANNELS;
    for (uint32_t i = 0; is_srgb && i < XYZ_CHANNELS; i++)
        is_srgb = request_selects(request, i) == i;
    request->given_colour_space = is_srgb ? GPUJ2K_COLOUR_SRGB : GPUJ2K_COLOUR_UNKNOWN;
    return true;
}

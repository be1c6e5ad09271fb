#include "metrics/channels.h"

enum { MOST_CHANNELS = 16384 }; /* as in a codestream */

static bool describe_channel(const gpuj2k_pixels *pixels, uint32_t index, const char *name,
                             channel_buffer *buffer, diagnosis *why) {
    gpuj2k_plane plane;
    if (!pixels_plane(pixels, index, &plane, why))
        return false;
    if (!plane.sample_type || sample_type_is_float(plane.sample_type))
        return fail(why, GPUJ2K_E_ARGUMENT, "%s needs an integer sample type", name);
    const uint32_t room = 8 * bytes_of_sample(plane.sample_type);
    if (plane.bits > room)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s has %u bits in a type of %u", name, plane.bits,
                    room);
    const rect grid =
        rect_subsample((rect){0, 0, pixels->width, pixels->height}, max_u32(plane.x_subsampling, 1),
                       max_u32(plane.y_subsampling, 1));
    *buffer = (channel_buffer){
        {.type = (uint8_t)plane.sample_type, .bits = (uint8_t)(plane.bits ? plane.bits : room)},
        {0, 0, plane.width ? plane.width : grid.x1, plane.height ? plane.height : grid.y1}};
    return !rect_is_empty(buffer->area) || fail(why, GPUJ2K_E_ARGUMENT, "%s has no size", name);
}

bool channels_read(channel_set *set, const gpuj2k_pixels *theirs, const char *name, arena *memory,
                   diagnosis *why) {
    gpuj2k_pixels pixels;
    if (!theirs)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s is NULL", name);
    if (!pixels_read(&pixels, theirs, why))
        return false;
    if (pixels_are_streamed(&pixels))
        return fail(why, GPUJ2K_E_ARGUMENT, "%s has no data or planes", name);
    if (!pixels.components || pixels.components > MOST_CHANNELS)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s has %u channels", name, pixels.components);
    *set = (channel_set){arena_take(memory, pixels.components * sizeof(channel_buffer), why),
                         pixels.components, pixels.memory == GPUJ2K_DEVICE};
    for (uint32_t c = 0; set->buffers && c < set->count; c++)
        if (!describe_channel(&pixels, c, name, &set->buffers[c], why))
            return false;
    return set->buffers && pixels_bind(&pixels, set->buffers, set->count, why);
}

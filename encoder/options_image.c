#include "encoder/options_image.h"

#include "container/boxes/channel_writer.h"

static bool read_grid(image_size *size, const gpuj2k_pixels *pixels, const gpuj2k_coding *coding,
                      diagnosis *why) {
    if (pixels->width > UINT32_MAX - coding->x_origin ||
        pixels->height > UINT32_MAX - coding->y_origin)
        return fail(why, GPUJ2K_E_ARGUMENT, "the image reaches past the end of the reference grid");
    size->area = (rect){coding->x_origin, coding->y_origin, coding->x_origin + pixels->width,
                        coding->y_origin + pixels->height};
    size->tile_x0 = coding->tile_x_origin;
    size->tile_y0 = coding->tile_y_origin;
    size->tile_width = coding->tile_width ? coding->tile_width : size->area.x1 - size->tile_x0;
    size->tile_height = coding->tile_height ? coding->tile_height : size->area.y1 - size->tile_y0;
    const char *fault = image_size_finish(size);
    return !fault || fail(why, GPUJ2K_E_ARGUMENT, "%s", fault);
}

/* What gpuj2k_pixels.channels says of a component, or else what its plane does. */
static bool read_channel(gpuj2k_channel *channel, const gpuj2k_pixels *pixels,
                         const gpuj2k_plane *plane, uint32_t index, diagnosis *why) {
    const uint32_t type = plane->sample_type;
    if (!type)
        return fail(why, GPUJ2K_E_ARGUMENT, "encoding needs a sample type");
    *channel = (gpuj2k_channel){.bits = plane->bits,
                                .alpha = plane->alpha,
                                .flags = sample_type_is_signed(type) ? GPUJ2K_CHANNEL_SIGNED : 0};
    if (pixels->channels && !channel_read(channel, pixels->channels, index, why))
        return false;
    if (sample_type_is_float(type)) {
        const uint32_t declared = channel->bits;
        channel->bits = 8 * bytes_of_type(type);
        channel->flags |= GPUJ2K_CHANNEL_SIGNED;
        return !declared || declared == channel->bits ||
               fail(why, GPUJ2K_E_ARGUMENT, "the floats of component %u have %u bits, not %u",
                    index, channel->bits, declared);
    }
    const bool is_signed = channel->flags & GPUJ2K_CHANNEL_SIGNED;
    if (!channel->bits)
        channel->bits = 8 * bytes_of_sample(type) - (sample_type_is_signed(type) && !is_signed);
    return (channel->bits <= MAX_SAMPLE_BITS &&
            sample_type_holds(type, channel->bits, is_signed)) ||
           fail(why, GPUJ2K_E_ARGUMENT, "the sample type of component %u cannot hold %u bits, %s",
                index, channel->bits, is_signed ? "signed" : "unsigned");
}

/* What rules out a component of floats or of more than 28 bits, or NULL. Rate control has no
 * measure of their errors, so they are exact channels. Beside lossy ones, the caller must say so.
 */
static const char *fault_for_wide(const encode_parameters *parameters, const gpuj2k_coding *coding,
                                  uint32_t index) {
    const bool loses = coding->quality || coding->target_bytes || coding->component_bytes ||
                       coding->layer_bytes || coding->wavelet == GPUJ2K_WAVELET_97;
    if ((loses && !parameters->is_exact[index]) || coding->layer_psnr || coding->max_error ||
        coding->layer_planes)
        return "are only coded without loss: leave out the rate, quality or error";
    if (coding->profile || coding->xyz_from)
        return "no cinema or IMF file holds";
    if (coding->raised_planes && coding->raised_component == index)
        return "cannot be raised";
    return !index && parameters->metadata.palette ? "cannot index a palette" : NULL;
}

static bool admit_wide(encode_parameters *parameters, const gpuj2k_coding *coding, uint32_t index,
                       diagnosis *why) {
    const component_size *size = &parameters->file.size.components[index];
    const char *fault = fault_for_wide(parameters, coding, index);
    parameters->is_exact[index] = true;
    parameters->effort = 1; /* the searches weigh blocks by their surveys */
    if (size->is_float)
        parameters->file.size.capabilities |= CAPABILITY_EXTENSIONS | CAPABILITY_NON_LINEARITY;
    return !fault || fail(why, GPUJ2K_E_UNSUPPORTED, "component %u has %u-bit %s, which %s", index,
                          size->bits, size->is_float ? "floats" : "integers", fault);
}

static bool read_component(encode_parameters *parameters, uint32_t index, component_size *size,
                           diagnosis *why) {
    gpuj2k_plane plane;
    gpuj2k_channel channel;
    if (!pixels_plane(&parameters->pixels, index, &plane, why) ||
        !read_channel(&channel, &parameters->pixels, &plane, index, why))
        return false;
    if (plane.x_subsampling > UINT8_MAX || plane.y_subsampling > UINT8_MAX)
        return fail(why, GPUJ2K_E_ARGUMENT, "subsampling is at most %d", UINT8_MAX);
    *size = (component_size){(uint8_t)channel.bits, (channel.flags & GPUJ2K_CHANNEL_SIGNED) != 0,
                             (uint8_t)max_u32(plane.x_subsampling, 1),
                             (uint8_t)max_u32(plane.y_subsampling, 1),
                             sample_type_is_float(plane.sample_type)};
    parameters->alphas[index] = (uint8_t)channel.alpha;
    parameters->is_exact[index] = (channel.flags & GPUJ2K_CHANNEL_EXACT) ||
                                  (channel.alpha && channel.bits == 1) ||
                                  (index == 0 && parameters->metadata.palette);
    parameters->inputs[index] =
        (channel_buffer){{.type = (uint8_t)carrier_type(plane.sample_type),
                          .bits = size->bits,
                          .is_signed = size->is_signed},
                         component_area(&parameters->file.size, parameters->file.size.area, index)};
    return true;
}

bool parameters_read_image(encode_parameters *parameters, const gpuj2k_coding *coding,
                           arena *memory, diagnosis *why) {
    image_size *size = &parameters->file.size;
    const uint32_t count = size->component_count = parameters->pixels.components;
    if (!count || count > MAX_COMPONENTS)
        return fail(why, GPUJ2K_E_ARGUMENT, "an image has 1 to %d components", MAX_COMPONENTS);
    component_size *components = arena_take(memory, count * sizeof *components, why);
    size->components = components;
    parameters->inputs = arena_take(memory, count * sizeof(channel_buffer), why);
    parameters->alphas = arena_take(memory, count, why);
    parameters->is_exact = arena_take(memory, count * sizeof(bool), why);
    if (!components || !parameters->inputs || !parameters->alphas || !parameters->is_exact ||
        !read_grid(size, &parameters->pixels, coding, why))
        return false;
    for (uint32_t c = 0; c < count; c++) {
        if (!read_component(parameters, c, &components[c], why) ||
            (is_wide_or_float(&components[c]) && !admit_wide(parameters, coding, c, why)))
            return false;
        const uint64_t samples = rect_area(parameters->inputs[c].area);
        parameters->samples = checked_add(parameters->samples, samples);
        if (parameters->is_exact[c])
            continue;
        parameters->lossy_samples = checked_add(parameters->lossy_samples, samples);
        parameters->deepest_lossy_bits =
            max_u32(parameters->deepest_lossy_bits, components[c].bits);
    }
    return parameters->samples ||
           fail(why, GPUJ2K_E_ARGUMENT, "subsampling leaves the image no samples");
}

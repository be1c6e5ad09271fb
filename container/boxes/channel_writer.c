#include "container/boxes/channel_writer.h"

#include "base/sized.h"

enum {
    MOST_PALETTE_ENTRIES = 1024,
    WHOLE_IMAGE = 0,         /* as an association */
    APPLICATION_DEFINED = 3, /* a type that only JPH has */
    UNSPECIFIED = 0xFFFF,
    DEFINITION_BYTES = 6
};

bool channel_read(gpuj2k_channel *channel, const gpuj2k_channel *theirs, uint32_t index,
                  diagnosis *why) {
    if (!sized_read(channel, sizeof *channel, sized_item(theirs, index), "gpuj2k_channel", why))
        return false;
    if (channel->flags >= 2 * GPUJ2K_CHANNEL_EXACT)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "channel %u has a flag of a later release", index);
    return channel->alpha <= GPUJ2K_ALPHA_PREMULTIPLIED ||
           fail(why, GPUJ2K_E_ARGUMENT, "channel %u has an unknown kind of alpha", index);
}

static bool read_column(channel_plan *plan, uint32_t index, diagnosis *why) {
    gpuj2k_channel channel;
    if (!channel_read(&channel, plan->palette.channels, index, why))
        return false;
    if (!channel.bits || channel.bits > MAX_ORDINARY_BITS)
        return fail(why, channel.bits ? GPUJ2K_E_UNSUPPORTED : GPUJ2K_E_ARGUMENT,
                    "a palette's column has 1 to %d bits", MAX_ORDINARY_BITS);
    const bool is_signed = channel.flags & GPUJ2K_CHANNEL_SIGNED;
    const uint32_t shift = is_signed ? 1U << (channel.bits - 1) : 0;
    const int32_t *values = plan->palette.values + (size_t)index * plan->palette.entries;
    for (uint32_t entry = 0; entry < plan->palette.entries; entry++)
        if (((uint32_t)values[entry] + shift) >> channel.bits)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "entry %u of the palette does not fit the depth of column %u", entry,
                        index);
    plan->columns[index] = (component_size){.bits = (uint8_t)channel.bits, .is_signed = is_signed};
    plan->column_alphas[index] = (uint8_t)channel.alpha;
    return true;
}

static bool read_palette(channel_plan *plan, diagnosis *why) {
    const box_contents *contents = plan->contents;
    gpuj2k_palette *palette = &plan->palette;
    if (!sized_read(palette, sizeof *palette, contents->metadata->palette, "gpuj2k_palette", why))
        return false;
    if (palette->reserved)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "gpuj2k_palette sets a field of a later release");
    if (!palette->entries || palette->entries > MOST_PALETTE_ENTRIES || !palette->columns ||
        palette->columns > MOST_PALETTE_COLUMNS || !palette->channels || !palette->values)
        return fail(
            why, GPUJ2K_E_ARGUMENT,
            "a palette has 1 to %d entries and 1 to %d columns, with their channels and values",
            MOST_PALETTE_ENTRIES, MOST_PALETTE_COLUMNS);
    if (contents->size->components[0].is_signed || (contents->alphas && contents->alphas[0]))
        return fail(why, GPUJ2K_E_ARGUMENT, "a palette's indices cannot be signed, or be alpha");
    if (palette->columns + contents->size->component_count - 1 > MAX_COMPONENTS)
        return fail(why, GPUJ2K_E_ARGUMENT, "an image has at most %d channels", MAX_COMPONENTS);
    for (uint32_t i = 0; i < palette->columns; i++)
        if (!read_column(plan, i, why))
            return false;
    return true;
}

/* For a channel that is no column of the palette. */
static uint32_t component_of(const channel_plan *plan, uint32_t channel) {
    return plan->palette.columns ? channel - plan->palette.columns + 1 : channel;
}

static gpuj2k_alpha alpha_of(const channel_plan *plan, uint32_t channel) {
    if (channel < plan->palette.columns)
        return (gpuj2k_alpha)plan->column_alphas[channel];
    const uint8_t *alphas = plan->contents->alphas;
    return alphas ? (gpuj2k_alpha)alphas[component_of(plan, channel)] : GPUJ2K_ALPHA_NONE;
}

bool channels_init(channel_plan *plan, const box_contents *contents, diagnosis *why) {
    *plan = (channel_plan){.contents = contents, .count = contents->size->component_count};
    if (contents->metadata->palette && !read_palette(plan, why))
        return false;
    plan->count += plan->palette.columns ? plan->palette.columns - 1 : 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        plan->opaque_count += !alpha_of(plan, i);
        plan->first_alpha = plan->first_alpha ? plan->first_alpha : alpha_of(plan, i);
    }
    return true;
}

/* OpenJPEG and Grok take the number of channels, and their depths, from the palette's columns. So
 * each component after the index gets a column too, which cmap does not use. It holds the largest
 * value, as GDAL takes a fourth column for the opacity of its colour table. */
static void write_palette(field_writer *out, const channel_plan *plan) {
    const gpuj2k_palette *palette = &plan->palette;
    const uint32_t count = plan->count <= MOST_PALETTE_COLUMNS ? plan->count : palette->columns;
    component_size columns[MOST_PALETTE_COLUMNS];
    const size_t start = begin_box(out, "pclr");
    put_u16(out, palette->entries);
    put_u8(out, count);
    for (uint32_t i = 0; i < count; i++) {
        columns[i] = i < palette->columns ? plan->columns[i]
                                          : plan->contents->size->components[component_of(plan, i)];
        put_u8(out, depth_code(&columns[i]));
    }
    for (uint32_t entry = 0; entry < palette->entries; entry++)
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t mask = (1U << columns[i].bits) - 1;
            const uint32_t value =
                i < palette->columns
                    ? (uint32_t)palette->values[(size_t)i * palette->entries + entry]
                    : mask >> columns[i].is_signed;
            put_field(out, value & mask, ceil_divide(columns[i].bits, 8));
        }
    end_box(out, start);
}

/* The first `columns` channels come from the palette, and the rest from the later components. */
static void write_mapping(field_writer *out, uint32_t columns, uint32_t channels) {
    const size_t start = begin_box(out, "cmap");
    for (uint32_t i = 0; i < channels; i++) {
        put_u16(out, i < columns ? 0 : i - columns + 1);
        put_u8(out, i < columns);
        put_u8(out, i < columns ? i : 0);
    }
    end_box(out, start);
}

/* An image has one opacity at most, so any further alpha is left unspecified. */
static void write_definitions(field_writer *out, const channel_plan *plan, uint32_t colour_count,
                              diagnosis *why) {
    const size_t start = begin_box(out, "cdef");
    put_u16(out, plan->count);
    for (uint32_t i = 0, colours = 0, alphas = 0; i < plan->count; i++) {
        const gpuj2k_alpha alpha = alpha_of(plan, i);
        uint32_t type = UNSPECIFIED, association = UNSPECIFIED;
        if (!alpha && colours < colour_count) {
            type = CHANNEL_COLOUR;
            association = ++colours;
        } else if (alpha && !alphas++) {
            type = alpha == GPUJ2K_ALPHA_STRAIGHT ? CHANNEL_OPACITY : CHANNEL_PREMULTIPLIED;
            association = WHOLE_IMAGE;
        } else if (alpha) {
            why->warnings |= GPUJ2K_W_METADATA_DROPPED;
        }
        put_u16(out, i);
        put_u16(out, type);
        put_u16(out, association);
    }
    end_box(out, start);
}

void write_channels(field_writer *out, const channel_plan *plan, uint32_t colour_count,
                    diagnosis *why) {
    if (plan->palette.columns) {
        write_palette(out, plan);
        write_mapping(out, plan->palette.columns, plan->count);
    }
    if (colour_count < plan->count)
        write_definitions(out, plan, colour_count, why);
}

void copy_palette(field_writer *out, const gpuj2k_box *pclr, const gpuj2k_box *cmap,
                  const jp2_header *header) {
    if (!pclr)
        return;
    put_box(out, pclr);
    /* A palette with no mapping of use is read as the first component's, and a valid file says so.
     */
    if (cmap && !header->implied_columns)
        put_box(out, cmap);
    else
        write_mapping(out, header->implied_columns, header->channel_count);
}

/* JPH has one opacity at most, which is the whole image's (T.814 annex D). */
void copy_definitions(field_writer *out, const gpuj2k_box *cdef, bool is_jph, diagnosis *why) {
    if (!cdef)
        return;
    put_box(out, cdef);
    const size_t contents = out->bytes.count - cdef->size;
    for (size_t at = 2, opacities = 0; at + DEFINITION_BYTES <= cdef->size;
         at += DEFINITION_BYTES) {
        const uint64_t type = load_big_endian((const uint8_t *)cdef->data + at + 2, 2);
        const bool is_opacity = type == CHANNEL_OPACITY || type == CHANNEL_PREMULTIPLIED;
        if (!is_jph && type == APPLICATION_DEFINED) {
            patch_field(out, contents + at + 2, UINT32_MAX, 4); /* both fields unspecified */
            why->warnings |= GPUJ2K_W_METADATA_DROPPED;
        } else if (is_jph && is_opacity && opacities++) {
            record_error(
                why, GPUJ2K_E_UNSUPPORTED,
                "a JPH file holds one opacity channel at most, and this image has several");
        } else if (is_jph && is_opacity) {
            patch_field(out, contents + at + 4, WHOLE_IMAGE, 2);
        }
    }
}

#include "container/jp2_header.h"

#include "container/bytes.h"

enum { UNASSOCIATED = 1 << 16 };

static field_reader fields_of(const gpuj2k_box *box) {
    return (field_reader){box->data, box->size, false};
}

/* The next box of a type inside the header, which in a JPX file may be one of three superboxes. */
static const gpuj2k_box *find_after(const box_list *file, const gpuj2k_box *previous,
                                    const char type[4]) {
    if (!file->boxes.items)
        return NULL;
    bool is_in_header = previous != NULL;
    for (const gpuj2k_box *box = previous ? previous + 1 : file->boxes.items;
         box < file->boxes.items + file->boxes.count; box++) {
        if (box->depth == 0)
            is_in_header = box_is(box, "jp2h") || box_is(box, "jpch") || box_is(box, "jplh");
        else if (is_in_header && box_is(box, type))
            return box;
    }
    return NULL;
}

static const gpuj2k_box *find(const box_list *file, const char type[4]) {
    return find_after(file, NULL, type);
}

static bool header_matches(const box_list *file, const gpuj2k_box *ihdr, const image_size *size) {
    field_reader fields = fields_of(ihdr);
    if (get_u32(&fields) != rect_height(size->area) || get_u32(&fields) != rect_width(size->area) ||
        get_u16(&fields) != size->component_count)
        return false;
    const uint8_t depth = get_u8(&fields);
    const gpuj2k_box *bpcc = find(file, "bpcc");
    field_reader depths = bpcc ? fields_of(bpcc) : (field_reader){0};
    for (uint32_t c = 0; c < size->component_count; c++)
        if ((depth == VARYING_DEPTH ? get_u8(&depths) : depth) != depth_code(&size->components[c]))
            return false;
    return true;
}

static gpuj2k_colour_space colour_space_of(uint32_t enumerated) {
    switch (enumerated) {
    case ENUMERATED_SRGB:
        return GPUJ2K_COLOUR_SRGB;
    case ENUMERATED_GREY:
        return GPUJ2K_COLOUR_GREY;
    case ENUMERATED_SYCC:
        return GPUJ2K_COLOUR_SYCC;
    case ENUMERATED_CMYK:
        return GPUJ2K_COLOUR_CMYK;
    default:
        return GPUJ2K_COLOUR_OTHER;
    }
}

/* The first specification that we understand decides. A profile is kept wherever it stands. */
static void read_colour(jp2_header *header, const gpuj2k_box *colr) {
    field_reader fields = fields_of(colr);
    const uint32_t method = get_u8(&fields);
    get_u16(&fields); /* precedence and approximation */
    const bool is_open = header->colour_space == GPUJ2K_COLOUR_UNKNOWN ||
                         header->colour_space == GPUJ2K_COLOUR_OTHER;
    if (method == METHOD_ENUMERATED && fields.left >= 4 && is_open) {
        header->enumerated_colour_space = get_u32(&fields);
        header->colour_space = colour_space_of(header->enumerated_colour_space);
    } else if ((method == METHOD_RESTRICTED_ICC || method == METHOD_ANY_ICC) && fields.left &&
               !header->metadata.icc_profile) {
        header->metadata.icc_profile = fields.next;
        header->metadata.icc_size = fields.left;
        header->colour_space = is_open ? GPUJ2K_COLOUR_ICC : header->colour_space;
    }
}

static double scaled_ratio(uint32_t numerator, uint32_t denominator, int8_t exponent) {
    double power = 1;
    for (int32_t i = 0; i < abs(exponent); i++)
        power *= 10;
    if (!denominator)
        return 0;
    return exponent < 0 ? numerator / (denominator * power) : numerator * power / denominator;
}

static void read_resolution(const gpuj2k_box *box, double *x, double *y) {
    if (!box || box->size < 10)
        return;
    const uint8_t *bytes = box->data;
    double *const axes[] = {y, x};
    for (size_t axis = 0; axis < COUNT_OF(axes); axis++)
        *axes[axis] = scaled_ratio((uint32_t)load_big_endian(bytes + 4 * axis, 2),
                                   (uint32_t)load_big_endian(bytes + 4 * axis + 2, 2),
                                   (int8_t)bytes[8 + axis]);
}

static bool bad_box(const gpuj2k_box *box, const char *what, diagnosis *why) {
    return fail_at(why, GPUJ2K_E_CORRUPT, box->offset, "bad JP2 header: %s", what);
}

static int32_t read_entry(field_reader *fields, const image_channel *column) {
    const uint32_t spare = 32U - column->bits;
    const uint32_t value = get_field(fields, ceil_divide(column->bits, 8)) << spare;
    return column->is_signed ? (int32_t)value >> spare : (int32_t)(value >> spare);
}

typedef struct {
    uint32_t count;
    image_channel columns[255];
} palette_table;

static bool read_palette(jp2_header *header, const gpuj2k_box *pclr, palette_table *table,
                         arena *memory, diagnosis *why) {
    field_reader fields = fields_of(pclr);
    const uint32_t entries = header->palette_entries = get_u16(&fields);
    table->count = get_u8(&fields);
    if (!entries || !table->count || fields.left < (uint64_t)table->count * (entries + 1))
        return bad_box(pclr, "the palette is empty or cut short", why);
    int32_t *values = arena_take(memory, (uint64_t)entries * table->count * sizeof *values, why);
    for (uint32_t i = 0; values && i < table->count; i++) {
        const uint8_t depth = get_u8(&fields);
        table->columns[i] = (image_channel){.palette = values + (size_t)i * entries,
                                            .bits = (uint8_t)((depth & 0x7F) + 1),
                                            .is_signed = depth >> 7};
        if (table->columns[i].bits > MAX_SAMPLE_BITS)
            return fail_at(why, GPUJ2K_E_UNSUPPORTED, pclr->offset,
                           "a palette column has %u bits; the limit is %d", table->columns[i].bits,
                           MAX_SAMPLE_BITS);
    }
    for (uint32_t entry = 0; values && entry < entries; entry++)
        for (uint32_t i = 0; i < table->count; i++)
            values[(size_t)i * entries + entry] = read_entry(&fields, &table->columns[i]);
    return values && (!fields.overrun || bad_box(pclr, "the palette is cut short", why));
}

static bool read_mapping(jp2_header *header, const gpuj2k_box *cmap, const palette_table *table,
                         const image_size *size, diagnosis *why) {
    field_reader fields = fields_of(cmap);
    for (uint32_t i = 0; i < header->channel_count; i++) {
        const uint32_t component = get_u16(&fields), uses_palette = get_u8(&fields);
        const uint32_t column = get_u8(&fields);
        if (component >= size->component_count || uses_palette > 1 ||
            (uses_palette && column >= table->count))
            return bad_box(cmap, "a channel maps to a component or column that does not exist",
                           why);
        header->channels[i] =
            uses_palette ? table->columns[column] : channel_of_component(size, component);
        header->channels[i].component = component;
    }
    return true;
}

static bool map_channels(jp2_header *header, const box_list *file, const image_size *size,
                         arena *memory, diagnosis *why) {
    const gpuj2k_box *pclr = find(file, "pclr"), *cmap = pclr ? find(file, "cmap") : NULL;
    palette_table table;
    if (pclr && !read_palette(header, pclr, &table, memory, why))
        return false;
    if (cmap && (cmap->size < 4 || cmap->size / 4 > MAX_COMPONENTS))
        return bad_box(cmap, "the number of channels is impossible", why);
    header->channel_count = cmap   ? (uint32_t)(cmap->size / 4)
                            : pclr ? table.count
                                   : size->component_count;
    header->channels = arena_take(memory, header->channel_count * sizeof(image_channel), why);
    if (!header->channels || cmap)
        return header->channels && read_mapping(header, cmap, &table, size, why);
    /* A palette with no mapping can only be meant for the first component. */
    why->warnings |= pclr ? GPUJ2K_W_BAD_BOX : 0;
    for (uint32_t i = 0; i < header->channel_count; i++)
        header->channels[i] = pclr ? table.columns[i] : channel_of_component(size, i);
    return true;
}

typedef struct {
    uint32_t rank, index;
    image_channel channel;
} ranked_channel;

static int compare_channels(const void *first, const void *second) {
    const ranked_channel *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool read_definitions(const gpuj2k_box *cdef, ranked_channel *ranked, uint32_t count) {
    field_reader fields = fields_of(cdef);
    for (uint32_t left = get_u16(&fields); left; left--) {
        const uint32_t index = get_u16(&fields), type = get_u16(&fields), colour = get_u16(&fields);
        if (index >= count || fields.overrun)
            return false;
        if (type == CHANNEL_COLOUR && colour)
            ranked[index].rank = colour;
        if (type == CHANNEL_OPACITY || type == CHANNEL_PREMULTIPLIED) {
            ranked[index].rank = UNASSOCIATED + 1;
            ranked[index].channel.alpha =
                type == CHANNEL_OPACITY ? GPUJ2K_ALPHA_STRAIGHT : GPUJ2K_ALPHA_PREMULTIPLIED;
        }
    }
    return true;
}

static bool order_channels(jp2_header *header, const gpuj2k_box *cdef, arena *memory,
                           diagnosis *why) {
    const uint32_t count = header->channel_count;
    ranked_channel *ranked = arena_take(memory, count * sizeof *ranked, why);
    if (!ranked)
        return false;
    for (uint32_t i = 0; i < count; i++)
        ranked[i] = (ranked_channel){UNASSOCIATED, i, header->channels[i]};
    if (!read_definitions(cdef, ranked, count)) {
        why->warnings |= GPUJ2K_W_BAD_BOX;
        return true;
    }
    qsort(ranked, count, sizeof *ranked, compare_channels);
    for (uint32_t i = 0; i < count; i++)
        header->channels[i] = ranked[i].channel;
    return true;
}

static void read_description(jp2_header *header, const box_list *file, const image_size *size,
                             diagnosis *why) {
    gpuj2k_metadata *metadata = &header->metadata;
    metadata->boxes = file->boxes.items;
    metadata->box_count = (uint32_t)min_u64(file->boxes.count, UINT32_MAX);
    const gpuj2k_box *ftyp = file->boxes.count > 1 ? &file->boxes.items[1] : NULL;
    const bool has_brand = ftyp && box_is(ftyp, "ftyp") && ftyp->size >= sizeof header->brand;
    memcpy(header->brand, has_brand ? ftyp->data : "jp2 ", sizeof header->brand);
    const gpuj2k_box *ihdr = find(file, "ihdr");
    if (!ihdr || !has_brand)
        why->warnings |= GPUJ2K_W_BAD_BOX;
    if (ihdr && !header_matches(file, ihdr, size))
        why->warnings |= GPUJ2K_W_HEADER_MISMATCH;
    for (const gpuj2k_box *colr = find(file, "colr"); colr; colr = find_after(file, colr, "colr"))
        read_colour(header, colr);
    read_resolution(find(file, "resc"), &metadata->capture_x, &metadata->capture_y);
    read_resolution(find(file, "resd"), &metadata->display_x, &metadata->display_y);
}

bool jp2_header_read(jp2_header *header, const box_list *file, const image_size *size,
                     arena *memory, diagnosis *why) {
    *header = (jp2_header){0};
    if (file->boxes.count)
        read_description(header, file, size, why);
    const gpuj2k_box *cdef = find(file, "cdef");
    return map_channels(header, file, size, memory, why) &&
           (!cdef || order_channels(header, cdef, memory, why));
}

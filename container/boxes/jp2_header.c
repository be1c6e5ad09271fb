#include "container/boxes/jp2_header.h"

#include "container/boxes/jp2_colour.h"
#include "container/bytes.h"

enum { UNASSOCIATED = 1 << 16, MOST_PALETTE_ENTRIES = 1024, MOST_PALETTE_COLUMNS = 255 };

static field_reader fields_of(const gpuj2k_box *box) {
    return (field_reader){box->data, box->size, false};
}

static const gpuj2k_box *find(const box_list *file, const char type[4]) {
    header_search search = {.file = file};
    return header_search_next(&search, type);
}

static image_channel channel_of_component(const image_size *size, uint32_t component) {
    return (image_channel){.component = component,
                           .bits = size->components[component].bits,
                           .is_float = size->components[component].is_float,
                           .is_signed = size->components[component].is_signed};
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
    image_channel columns[MOST_PALETTE_COLUMNS];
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
        if (table->columns[i].bits > MAX_ORDINARY_BITS)
            return fail_at(why, GPUJ2K_E_UNSUPPORTED, pclr->offset,
                           "a palette column has %u bits; the limit is %d", table->columns[i].bits,
                           MAX_ORDINARY_BITS);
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

static bool maps_every_channel_directly(const gpuj2k_box *cmap) {
    bool is_direct = true;
    for (uint64_t at = 2; at + 2 <= cmap->size; at += 4)
        is_direct &= !((const uint8_t *)cmap->data)[at];
    return is_direct;
}

static bool map_channels(jp2_header *header, const box_list *file, const image_size *size,
                         arena *memory, diagnosis *why) {
    const gpuj2k_box *pclr = find(file, "pclr"), *cmap = pclr ? find(file, "cmap") : NULL;
    palette_table table;
    table.count = 0;
    if (pclr && !read_palette(header, pclr, &table, memory, why))
        return false;
    if (cmap && (cmap->size < 4 || cmap->size / 4 > MAX_COMPONENTS))
        return bad_box(cmap, "the number of channels is impossible", why);
    why->warnings |= pclr && !cmap ? GPUJ2K_W_BAD_BOX : 0;
    if (cmap && size->component_count == 1 && maps_every_channel_directly(cmap)) {
        why->warnings |= GPUJ2K_W_PALETTE_MAPPING;
        cmap = NULL;
    }
    /* A palette with no mapping of use can only be meant for the first component. */
    const uint32_t first_direct = pclr != NULL;
    header->implied_columns = cmap ? 0 : table.count;
    header->channel_count =
        cmap ? (uint32_t)(cmap->size / 4) : table.count + size->component_count - first_direct;
    header->channels = arena_take(memory, header->channel_count * sizeof(image_channel), why);
    if (!header->channels || cmap)
        return header->channels && read_mapping(header, cmap, &table, size, why);
    for (uint32_t i = 0; i < header->channel_count; i++)
        header->channels[i] = i < table.count
                                  ? table.columns[i]
                                  : channel_of_component(size, i - table.count + first_direct);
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

/* False if an entry is cut or names no channel. The others still say what their channels are. */
static bool read_definitions(const gpuj2k_box *cdef, ranked_channel *ranked, uint32_t count) {
    field_reader fields = fields_of(cdef);
    bool is_sound = true;
    for (uint32_t left = get_u16(&fields); left && !fields.overrun; left--) {
        const uint32_t index = get_u16(&fields), type = get_u16(&fields), colour = get_u16(&fields);
        if (index >= count || fields.overrun) {
            is_sound = false;
            continue;
        }
        if (type == CHANNEL_COLOUR && colour)
            ranked[index].rank = colour;
        if (type == CHANNEL_OPACITY || type == CHANNEL_PREMULTIPLIED) {
            ranked[index].rank = UNASSOCIATED + 1;
            ranked[index].channel.alpha =
                type == CHANNEL_OPACITY ? GPUJ2K_ALPHA_STRAIGHT : GPUJ2K_ALPHA_PREMULTIPLIED;
        }
    }
    return is_sound;
}

static bool order_channels(jp2_header *header, const gpuj2k_box *cdef, arena *memory,
                           diagnosis *why) {
    const uint32_t count = header->channel_count;
    ranked_channel *ranked = arena_take(memory, count * sizeof *ranked, why);
    if (!ranked)
        return false;
    for (uint32_t i = 0; i < count; i++)
        ranked[i] = (ranked_channel){UNASSOCIATED, i, header->channels[i]};
    why->warnings |= read_definitions(cdef, ranked, count) ? 0 : GPUJ2K_W_BAD_BOX;
    qsort(ranked, count, sizeof *ranked, compare_channels);
    for (uint32_t i = 0; i < count; i++)
        header->channels[i] = ranked[i].channel;
    return true;
}

static bool list_components(jp2_header *header, const image_size *size, arena *memory,
                            diagnosis *why) {
    header->components = arena_take(memory, size->component_count * sizeof(image_channel), why);
    if (!header->components)
        return false;
    for (uint32_t c = 0; c < size->component_count; c++)
        header->components[c] = channel_of_component(size, c);
    for (uint32_t i = header->channel_count; i-- > 0;) {
        image_channel *component = &header->components[header->channels[i].component];
        if (header->channels[i].palette)
            component->is_index = true;
        else
            component->alpha = header->channels[i].alpha;
    }
    return true;
}

/* The palette's channels, if the mapping is one that gpuj2k_palette can describe, or else 0: the
 * first component gives the colours, and each further one a channel of its own. */
static uint32_t count_plain_columns(const jp2_header *header, const image_size *size) {
    uint8_t is_taken[MAX_COMPONENTS / 8] = {1};
    uint32_t columns = 0;
    for (uint32_t i = 0; i < header->channel_count; i++) {
        const image_channel *channel = &header->channels[i];
        const uint32_t c = channel->component;
        if (channel->palette ? c || (i > columns && !channel->alpha) : is_taken[c / 8] >> c % 8 & 1)
            return 0;
        is_taken[c / 8] |= (uint8_t)(1U << c % 8);
        columns += channel->palette != NULL;
    }
    const bool takes_all = header->channel_count - columns == size->component_count - 1;
    const bool fits =
        columns <= MOST_PALETTE_COLUMNS && header->palette_entries <= MOST_PALETTE_ENTRIES;
    return takes_all && fits ? columns : 0;
}

/* The columns come in the channels' order, whatever theirs is in the box. */
static bool describe_palette(jp2_header *header, const image_size *size, arena *memory,
                             diagnosis *why) {
    const uint32_t entries = header->palette_entries;
    const uint32_t columns = entries ? count_plain_columns(header, size) : 0;
    if (!columns)
        return true;
    gpuj2k_channel *kinds = arena_take(memory, columns * sizeof *kinds, why);
    int32_t *values = arena_take(memory, (uint64_t)columns * entries * sizeof *values, why);
    if (!kinds || !values)
        return false;
    header->palette = (gpuj2k_palette){sizeof(gpuj2k_palette), entries, columns, 0, kinds, values};
    header->metadata.palette = &header->palette;
    for (uint32_t i = 0; i < header->channel_count; i++) {
        const image_channel *channel = &header->channels[i];
        if (!channel->palette)
            continue;
        *kinds++ = (gpuj2k_channel){sizeof *kinds, channel->bits, channel->alpha,
                                    channel->is_signed ? GPUJ2K_CHANNEL_SIGNED : 0U};
        memcpy(values, channel->palette, entries * sizeof *values);
        values += entries;
    }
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
    header->colour_space =
        colour_boxes_read(file, memcmp(header->brand, "jp2 ", sizeof header->brand) != 0, metadata);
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
           (!cdef || order_channels(header, cdef, memory, why)) &&
           list_components(header, size, memory, why) &&
           describe_palette(header, size, memory, why);
}

/* The boxes of a new file come from the caller's description, and those of a transcoded file from
 * its source. Either way the colour specifications decide the brand, and the header is written for
 * that brand, so that a file is valid as what it says it is. */
#include "container/boxes/box_writer.h"

#include "base/sized.h"
#include "container/boxes/channel_writer.h"
#include "container/boxes/colour_writer.h"

enum { COMPRESSION_TYPE = 7, UNKNOWN_COLOUR_FIELD = 12 /* where UnkC lies in ihdr */ };

static void write_image_header(field_writer *out, const image_size *size, bool is_colour_unknown,
                               bool has_rights) {
    bool depths_vary = false;
    for (uint32_t c = 1; c < size->component_count; c++)
        depths_vary |= depth_code(&size->components[c]) != depth_code(&size->components[0]);
    size_t start = begin_box(out, "ihdr");
    put_u32(out, rect_height(size->area));
    put_u32(out, rect_width(size->area));
    put_u16(out, size->component_count);
    put_u8(out, depths_vary ? VARYING_DEPTH : depth_code(&size->components[0]));
    put_u8(out, COMPRESSION_TYPE);
    put_u8(out, is_colour_unknown);
    put_u8(out, has_rights);
    end_box(out, start);
    if (!depths_vary)
        return;
    start = begin_box(out, "bpcc");
    for (uint32_t c = 0; c < size->component_count; c++)
        put_u8(out, depth_code(&size->components[c]));
    end_box(out, start);
}

typedef struct {
    uint32_t numerator, denominator;
    int32_t exponent;
} scaled_fraction;

/* The last convergent that fits 16 bits, which is exact for the usual dots per inch. */
static scaled_fraction fraction_for(double value) {
    scaled_fraction best = {1, 0, 0}, earlier = {0, 1, 0};
    for (; value >= 10; best.exponent++)
        value /= 10;
    for (; value < 1; best.exponent--)
        value *= 10;
    while (value < UINT16_MAX) {
        const uint32_t whole = (uint32_t)(value + 1e-9);
        const scaled_fraction next = {whole * best.numerator + earlier.numerator,
                                      whole * best.denominator + earlier.denominator,
                                      best.exponent};
        if (next.numerator > UINT16_MAX)
            break;
        earlier = best;
        best = next;
        value = value - whole > 1e-9 ? 1 / (value - whole) : UINT16_MAX;
    }
    return best;
}

static bool is_resolution(double value) { return value >= 1e-100 && value <= 1e100; }

static void write_resolution(field_writer *out, const char type[4], double x, double y) {
    if (!is_resolution(x))
        return;
    const scaled_fraction axes[] = {fraction_for(y), fraction_for(x)};
    const size_t start = begin_box(out, type);
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        put_u16(out, axes[i].numerator);
        put_u16(out, axes[i].denominator);
    }
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        put_u8(out, (uint8_t)axes[i].exponent);
    end_box(out, start);
}

static bool write_resolutions(field_writer *out, const gpuj2k_metadata *metadata, diagnosis *why) {
    const double pairs[2][2] = {{metadata->capture_x, metadata->capture_y},
                                {metadata->display_x, metadata->display_y}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if ((pairs[i][0] != 0 || pairs[i][1] != 0) &&
            !(is_resolution(pairs[i][0]) && is_resolution(pairs[i][1])))
            return fail(why, GPUJ2K_E_ARGUMENT, "a resolution must be positive in both directions");
    if (metadata->capture_x == 0 && metadata->display_x == 0)
        return true;
    const size_t start = begin_box(out, "res ");
    write_resolution(out, "resc", metadata->capture_x, metadata->capture_y);
    write_resolution(out, "resd", metadata->display_x, metadata->display_y);
    end_box(out, start);
    return true;
}

typedef LIST_OF(gpuj2k_box) further_boxes;

/* Free the list after a failure too. A reader requirements box is about another file. */
static bool read_further_boxes(further_boxes *boxes, const gpuj2k_metadata *metadata,
                               diagnosis *why) {
    if (metadata->box_count && !metadata->boxes)
        return fail(why, GPUJ2K_E_ARGUMENT, "the metadata's boxes are NULL");
    for (uint32_t i = 0; i < metadata->box_count; i++) {
        gpuj2k_box box;
        if (!sized_read(&box, sizeof box, sized_item(metadata->boxes, i), "gpuj2k_box", why))
            return false;
        if (!box_has_printable_type(&box) || box_is_any_of(&box, "jP  ftypjp2hjp2c"))
            return fail(why, GPUJ2K_E_ARGUMENT, "box %u has a type that metadata cannot have", i);
        if ((box.size && !box.data) || box.size > INT32_MAX)
            return fail(why, GPUJ2K_E_ARGUMENT, "box %u has no data, or more than 2 GiB", i);
        if (!box_is(&box, "rreq") && !list_push(boxes, box))
            return fail_memory(why);
    }
    return true;
}

static const gpuj2k_box *find_box_among(const gpuj2k_box *boxes, size_t count, const char type[4]) {
    for (size_t i = 0; i < count; i++)
        if (box_is(&boxes[i], type))
            return &boxes[i];
    return NULL;
}

/* GMLJP2 is an association that starts with this label. The library's own list of a file's boxes
 * has the label as a box, and a caller's has it within the association's bytes. */
static bool has_gml(const gpuj2k_box *boxes, size_t count) {
    static const char label[] = "lbl gml.data";
    for (const gpuj2k_box *box = boxes; count--; box++)
        if (box->data && box->size >= 8 &&
            (box_is(box, "lbl ") ? !memcmp(box->data, label + 4, 8)
                                 : box_is(box, "asoc") && box->size >= 16 &&
                                       !memcmp((const char *)box->data + 4, label, 12)))
            return true;
    return false;
}

/* Writes the file type, and the header up to its colours. Gives the header's start. */
static size_t begin_header(field_writer *out, const image_size *size, colour_plan *colours,
                           const file_traits *traits) {
    colours_choose_brand(colours, traits);
    write_file_type(out, colours, traits);
    const size_t start = begin_box(out, "jp2h");
    write_image_header(out, size, colours->is_unknown, traits->has_rights);
    write_colours(out, colours);
    return start;
}

/* Ends the header with the caller's resolution, and adds the caller's boxes. */
static void end_with_metadata(field_writer *out, size_t header, const gpuj2k_metadata *metadata,
                              const further_boxes *further, diagnosis *why) {
    write_resolutions(out, metadata, why);
    end_box(out, header);
    for (size_t i = 0; i < further->count; i++)
        put_box(out, &further->items[i]);
}

bool write_boxes(field_writer *out, const box_contents *contents, diagnosis *why) {
    channel_plan channels;
    colour_plan colours = {0};
    further_boxes further = {0};
    if (channels_init(&channels, contents, why) &&
        colours_describe(&colours, contents, channels.opaque_count, why) &&
        read_further_boxes(&further, contents->metadata, why)) {
        const file_traits traits = {contents->is_ht, channels.first_alpha,
                                    find_box_among(further.items, further.count, "jp2i"),
                                    has_gml(further.items, further.count),
                                    contents->size->capabilities & CAPABILITY_EXTENSIONS};
        const size_t header = begin_header(out, contents->size, &colours, &traits);
        write_channels(out, &channels, colours.colour_count, why);
        end_with_metadata(out, header, contents->metadata, &further, why);
    }
    colours_free(&colours);
    list_free(&further);
    return !failed(why);
}

/* ---- Another file's boxes ---- */

/* The place in the list after a box and all that it holds. */
static size_t after_box(const box_list *file, size_t index) {
    size_t end = index + 1;
    while (end < file->boxes.count && file->boxes.items[end].depth > file->boxes.items[index].depth)
        end++;
    return end;
}

/* Copies the boxes of one depth from `first` up to `end`, but for the codestream's and those of
 * the types left out. Recursion goes no deeper than MAX_BOX_NESTING. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void copy_range(field_writer *out, const box_list *file, size_t first, size_t end,
                       const char *left_out, diagnosis *why) {
    for (size_t i = first; i < end; i = after_box(file, i)) {
        const gpuj2k_box *box = &file->boxes.items[i];
        if (box_is_any_of(box, left_out) ||
            box->offset + box->header_size == file->codestream.start)
            continue;
        if (box_is_superbox(box)) {
            const size_t start = begin_box(out, box->type);
            copy_range(out, file, i + 1, after_box(file, i), "", why);
            end_box(out, start);
        } else if (box->data) {
            put_box(out, box);
        } else {
            why->warnings |= GPUJ2K_W_METADATA_DROPPED;
        }
    }
}

static const gpuj2k_box *find_in_header(const box_list *file, const char type[4]) {
    return header_search_next(&(header_search){.file = file}, type);
}

/* The colour is guessed, and marked as unknown, if the source does not state it. */
static bool read_colours(colour_plan *colours, const box_source *source, diagnosis *why) {
    const bool is_ranked = memcmp(source->header->brand, "jpx ", 4) == 0;
    header_search search = {.file = source->file};
    for (const gpuj2k_box *colr; (colr = header_search_next(&search, "colr"));)
        colours_add_box(colours, colr, is_ranked);
    const gpuj2k_box *ihdr = find_in_header(source->file, "ihdr");
    if (colours->count) {
        colours->is_unknown = ihdr && ihdr->size > UNKNOWN_COLOUR_FIELD &&
                              ((const uint8_t *)ihdr->data)[UNKNOWN_COLOUR_FIELD];
        return true;
    }
    uint32_t opaque = 0;
    for (uint32_t i = 0; i < source->header->channel_count; i++)
        opaque += !source->header->channels[i].alpha;
    const gpuj2k_metadata none = {0};
    const bool is_described = colours_describe(
        colours, &(box_contents){.size = source->size, .metadata = &none}, opaque, why);
    colours->is_unknown = true;
    return is_described;
}

static gpuj2k_alpha first_alpha_of(const jp2_header *header) {
    for (uint32_t i = 0; i < header->channel_count; i++)
        if (header->channels[i].alpha)
            return (gpuj2k_alpha)header->channels[i].alpha;
    return GPUJ2K_ALPHA_NONE;
}

/* Only a JPX file's own requirements can speak for the features that its other boxes use. */
static bool stays_as_it_is(const box_source *source, bool is_ht) {
    return !is_ht && !source->replacement && !(source->size->capabilities & CAPABILITY_HT) &&
           memcmp(source->header->brand, "jpx ", 4) == 0;
}

bool copy_boxes(field_writer *out, const box_source *source, bool is_ht, diagnosis *why) {
    const box_list *file = source->file;
    if (stays_as_it_is(source, is_ht)) {
        copy_range(out, file, 0, file->boxes.count, "", why);
        return true;
    }
    colour_plan colours = {0};
    further_boxes further = {0};
    if (read_colours(&colours, source, why) &&
        (!source->replacement || read_further_boxes(&further, source->replacement, why))) {
        const file_traits traits = {
            is_ht, first_alpha_of(source->header),
            source->replacement ? find_box_among(further.items, further.count, "jp2i")
                                : find_box_among(file->boxes.items, file->boxes.count, "jp2i"),
            source->replacement ? has_gml(further.items, further.count)
                                : has_gml(file->boxes.items, file->boxes.count),
            false};
        const size_t header = begin_header(out, source->size, &colours, &traits);
        copy_palette(out, find_in_header(file, "pclr"), find_in_header(file, "cmap"),
                     source->header);
        copy_definitions(out, find_in_header(file, "cdef"), colours.brand == BRAND_JPH, why);
        if (source->replacement) {
            end_with_metadata(out, header, source->replacement, &further, why);
        } else {
            const gpuj2k_box *jp2h = find_box_among(file->boxes.items, file->boxes.count, "jp2h");
            const size_t own = jp2h ? (size_t)(jp2h - file->boxes.items) : 0;
            copy_range(out, file, own + 1, after_box(file, own), "ihdrbpcccolrpclrcmapcdef", why);
            end_box(out, header);
            copy_range(out, file, 0, file->boxes.count, "jP  ftyprreqjp2h", why);
        }
    }
    colours_free(&colours);
    list_free(&further);
    return !failed(why);
}

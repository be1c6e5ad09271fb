#include "container/box_writer.h"

#include "core/sized.h"

enum { COMPRESSION_TYPE = 7, UNSPECIFIED = 0xFFFF, ICC_HEADER_BYTES = 128 };

static size_t begin_box(field_writer *out, const char type[4]) {
    const size_t start = out->bytes.count;
    put_u32(out, 0);
    put_bytes(out, type, 4);
    return start;
}

static void end_box(field_writer *out, size_t start) {
    patch_field(out, start, out->bytes.count - start, 4);
}

static void put_box(field_writer *out, const gpuj2k_box *box) {
    const size_t start = begin_box(out, box->type);
    put_bytes(out, box->data, box->size);
    end_box(out, start);
}

static void write_file_type(field_writer *out, bool is_ht) {
    const char *brand = is_ht ? "jph " : "jp2 ";
    put_bytes(out, jp2_signature, SIGNATURE_BYTES);
    const size_t start = begin_box(out, "ftyp");
    put_bytes(out, brand, 4);
    put_u32(out, 0);
    put_bytes(out, brand, 4);
    end_box(out, start);
}

static uint32_t count_opaque_channels(const box_contents *contents) {
    uint32_t count = 0;
    for (uint32_t c = 0; c < contents->size->component_count; c++)
        count += !contents->alphas || !contents->alphas[c];
    return count;
}

/* How many of the channels that are not alpha are colours. */
static uint32_t count_colours(const box_contents *contents) {
    const uint32_t opaque = count_opaque_channels(contents);
    const uint8_t *profile = contents->metadata->icc_profile;
    const char *space = profile && contents->metadata->icc_size >= ICC_HEADER_BYTES
                            ? (const char *)profile + 16
                            : "    ";
    if (contents->colour_space == GPUJ2K_COLOUR_CMYK || memcmp(space, "CMYK", 4) == 0)
        return min_u32(opaque, 4);
    const bool is_grey =
        contents->colour_space == GPUJ2K_COLOUR_GREY || memcmp(space, "GRAY", 4) == 0;
    return is_grey || opaque < 3 ? min_u32(opaque, 1) : 3;
}

static void write_image_header(field_writer *out, const box_contents *contents) {
    const image_size *size = contents->size;
    bool depths_vary = false;
    for (uint32_t c = 1; c < size->component_count; c++)
        depths_vary |= depth_code(&size->components[c]) != depth_code(&size->components[0]);
    size_t start = begin_box(out, "ihdr");
    put_u32(out, rect_height(size->area));
    put_u32(out, rect_width(size->area));
    put_u16(out, size->component_count);
    put_u8(out, depths_vary ? VARYING_DEPTH : depth_code(&size->components[0]));
    put_u8(out, COMPRESSION_TYPE);
    put_u8(out, contents->colour_space == GPUJ2K_COLOUR_OTHER ||
                    (!contents->colour_space && !contents->metadata->icc_profile &&
                     count_colours(contents) != count_opaque_channels(contents)));
    put_u8(out, 0);
    end_box(out, start);
    if (!depths_vary)
        return;
    start = begin_box(out, "bpcc");
    for (uint32_t c = 0; c < size->component_count; c++)
        put_u8(out, depth_code(&size->components[c]));
    end_box(out, start);
}

/* Only chroma is subsampled like this, and some readers refuse it under the name of sRGB. */
static bool has_subsampled_chroma(const image_size *size) {
    const component_size *c = size->components;
    return c[1].x_step == c[2].x_step && c[1].y_step == c[2].y_step &&
           c[1].x_step * c[1].y_step > c[0].x_step * c[0].y_step;
}

static uint32_t enumerated_space(const box_contents *contents) {
    const uint32_t colours = count_colours(contents);
    if (colours < 3)
        return ENUMERATED_GREY;
    if (colours == 4)
        return ENUMERATED_CMYK;
    const bool is_ycc = contents->colour_space ? contents->colour_space == GPUJ2K_COLOUR_SYCC
                                               : has_subsampled_chroma(contents->size);
    return is_ycc ? ENUMERATED_SYCC : ENUMERATED_SRGB;
}

static void write_colour(field_writer *out, const box_contents *contents) {
    const gpuj2k_metadata *metadata = contents->metadata;
    const size_t start = begin_box(out, "colr");
    put_u8(out, metadata->icc_profile ? METHOD_RESTRICTED_ICC : METHOD_ENUMERATED);
    put_u16(out, 0);
    if (metadata->icc_profile)
        put_bytes(out, metadata->icc_profile, metadata->icc_size);
    else
        put_u32(out, enumerated_space(contents));
    end_box(out, start);
}

static void write_definitions(field_writer *out, const box_contents *contents) {
    const uint32_t count = contents->size->component_count, colours = count_colours(contents);
    if (count_opaque_channels(contents) == count)
        return;
    const size_t start = begin_box(out, "cdef");
    put_u16(out, count);
    for (uint32_t c = 0, colour = 0; c < count; c++) {
        const uint32_t alpha = contents->alphas[c];
        const bool is_colour = !alpha && colour++ < colours;
        put_u16(out, c);
        put_u16(out, alpha == GPUJ2K_ALPHA_STRAIGHT ? CHANNEL_OPACITY
                     : alpha                        ? CHANNEL_PREMULTIPLIED
                     : is_colour                    ? CHANNEL_COLOUR
                                                    : UNSPECIFIED);
        put_u16(out, alpha ? 0 : is_colour ? colour : UNSPECIFIED);
    }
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

static bool write_further_boxes(field_writer *out, const gpuj2k_metadata *metadata,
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
        put_box(out, &box);
    }
    return true;
}

bool write_boxes(field_writer *out, const box_contents *contents, diagnosis *why) {
    const gpuj2k_metadata *metadata = contents->metadata;
    if (metadata->icc_profile ? !metadata->icc_size || metadata->icc_size > INT32_MAX
                              : contents->colour_space == GPUJ2K_COLOUR_ICC)
        return fail(why, GPUJ2K_E_ARGUMENT, "the ICC profile is missing, empty or above 2 GiB");
    write_file_type(out, contents->is_ht);
    const size_t start = begin_box(out, "jp2h");
    write_image_header(out, contents);
    write_colour(out, contents);
    write_definitions(out, contents);
    if (!write_resolutions(out, metadata, why))
        return false;
    end_box(out, start);
    return write_further_boxes(out, metadata, why);
}

/* A JPX file keeps its own brand, unless it now holds HT blocks. */
static bool keeps_file_type(const box_list *file, bool is_ht) {
    const gpuj2k_box *ftyp = file->boxes.count > 1 ? &file->boxes.items[1] : NULL;
    return !is_ht && ftyp && box_is(ftyp, "ftyp") && ftyp->size >= 4 &&
           memcmp(ftyp->data, "jpx ", 4) == 0;
}

void copy_boxes(field_writer *out, const box_list *file, bool is_ht, diagnosis *why) {
    const bool keeps_type = keeps_file_type(file, is_ht);
    if (!keeps_type)
        write_file_type(out, is_ht);
    size_t starts[MAX_BOX_DEPTH + 1];
    uint32_t depth = 0;
    for (size_t i = 0; i <= file->boxes.count; i++) {
        const gpuj2k_box *box = i < file->boxes.count ? &file->boxes.items[i] : NULL;
        while (depth > (box ? box->depth : 0))
            end_box(out, starts[--depth]);
        if (!box || box->offset + box->header_size == file->codestream.start ||
            (!keeps_type && box_is_any_of(box, "jP  ftyprreq")))
            continue;
        if (box_is_superbox(box))
            starts[depth++] = begin_box(out, box->type);
        else if (box->data)
            put_box(out, box);
        else
            why->warnings |= GPUJ2K_W_METADATA_DROPPED;
    }
}

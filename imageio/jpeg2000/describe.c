/* From an open JPEG 2000 file to its description. */
#include "imageio/jpeg2000/boxes.h"
#include "imageio/jpeg2000/conventions.h"
#include "imageio/metadata/gdal_bands.h"
#include "imageio/metadata/icc.h"
#include "imageio/metadata/items.h"
#include "imageio/metadata/position.h"
#include "imageio/metadata/sidecars.h"
#include "imageio/metadata/xml.h"
#include "imageio/tiff/common.h"

#include <string.h>

/* ---- Channels and colours ------------------------------------------------------------------- */

static bool describe_channels(const gpuj2k_image *image, const gpuj2k_view *view,
                              description *described, remarks *notes) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    (void)gpuj2k_get_info(image, &info);
    picture_shape shape = {info.width, info.height, .bits = 1};
    while (gpuj2k_get_plane(image, view, shape.components, &plane) == GPUJ2K_OK)
        shape.components++;
    if (!shape.components)
        return note_view_refusal(image, view, notes);
    if (!description_start(described, &shape, notes))
        return false;
    described->is_cinema = shape.components == 3 && claims_cinema_profile(image);
    for (uint32_t c = 0; c < shape.components; c++) {
        (void)gpuj2k_get_plane(image, view, c, &plane);
        described->channels[c] =
            plain_channel(c ? role_of_alpha(plane.alpha) : ROLE_OTHER, plane.bits);
        described->channels[c].is_signed = sample_type_is_signed(plane.sample_type);
        described->channels[c].is_float = sample_type_is_float(plane.sample_type);
        described->is_subsampled |= plane.x_subsampling > 1 || plane.y_subsampling > 1;
    }
    return true;
}

/* The library gives alpha last. Other programs number the bands as they are stored, and so does the
 * file's own description of them. Only alpha among the colours has to stay moved. */
static bool keep_alpha_in_place(const gpuj2k_image *image, gpuj2k_view *view,
                                description *described, remarks *notes) {
    const gpuj2k_view stored = {sizeof stored, .flags = GPUJ2K_RAW_COMPONENTS};
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    (void)gpuj2k_get_info(image, &info);
    const uint32_t count = info.palette_entries ? 0 : info.components;
    uint32_t *order = pool_allocate(&described->memory, count, sizeof *order, notes), plain = 0;
    for (uint32_t c = 0; order && c < count; c++) {
        (void)gpuj2k_get_plane(image, &stored, c, &plane);
        order[c] = plane.alpha ? UINT32_MAX : plain++;
    }
    uint32_t first_alpha = count;
    for (uint32_t c = 0, next = plain; order && c < count; c++) {
        first_alpha = order[c] == UINT32_MAX && first_alpha == count ? c : first_alpha;
        order[c] = order[c] == UINT32_MAX ? next++ : order[c];
    }
    const bool is_moved = first_alpha < plain && first_alpha >= count_role(described, ROLE_COLOUR);
    view->components = is_moved ? order : NULL;
    view->component_count = is_moved ? count : 0;
    return order && (!is_moved || keep_channels(described, order, count, notes));
}

static gpuj2k_colour_space colour_space_in_view(const gpuj2k_image *image, gpuj2k_view view) {
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    if (gpuj2k_get_shape(image, &view, &shape, NULL) != GPUJ2K_OK) { /* it may be over a limit */
        view.width = view.height = 1;
        (void)gpuj2k_get_shape(image, &view, &shape, NULL);
    }
    return shape.colour_space;
}

static colour_model model_of_other(const gpuj2k_metadata *stored, const description *described) {
    const channel_description *first = described->channels;
    uint8_t like_tiff[LAB_PARAMETER_BYTES];
    lab_parameters(first->bits, like_tiff);
    bool is_lab = stored->enumerated_colour_space == ENUMERATED_LAB && !has_palette(described) &&
                  stored->colour_parameter_bytes == sizeof like_tiff &&
                  described->channel_count >= 3 &&
                  !memcmp(stored->colour_parameters, like_tiff, sizeof like_tiff);
    for (uint32_t c = 0; is_lab && c < 3; c++)
        is_lab = first[c].bits == first->bits && !first[c].is_signed;
    return is_lab ? COLOUR_LAB : COLOUR_OTHER;
}

static uint32_t colours_of_other(uint32_t enumerated) {
    enum { BILEVEL = 0, YCCK = 13, INVERSE_BILEVEL = 15 }; /* T.801 table M.25 */
    return enumerated == YCCK ? 4 : enumerated == BILEVEL || enumerated == INVERSE_BILEVEL ? 1 : 3;
}

static bool describe_colour(gpuj2k_colour_space space, const gpuj2k_metadata *stored,
                            description *described, remarks *notes) {
    static const colour_model models[] = {[GPUJ2K_COLOUR_SRGB] = COLOUR_RGB,
                                          [GPUJ2K_COLOUR_GREY] = COLOUR_GREY,
                                          [GPUJ2K_COLOUR_SYCC] = COLOUR_SYCC,
                                          [GPUJ2K_COLOUR_CMYK] = COLOUR_CMYK,
                                          [GPUJ2K_COLOUR_REC709] = COLOUR_REC709};
    const blob profile = {(uint8_t *)stored->icc_profile,
                          space == GPUJ2K_COLOUR_ICC ? stored->icc_size : 0};
    const colour_model model = profile.size                   ? icc_colour_model(&profile)
                               : space == GPUJ2K_COLOUR_OTHER ? model_of_other(stored, described)
                                                              : models[space];
    described->enumerated_colour = stored->enumerated_colour_space;
    described->colour_parameters = (blob){pool_copy(&described->memory, stored->colour_parameters,
                                                    stored->colour_parameter_bytes, notes),
                                          stored->colour_parameter_bytes};
    if (has_palette(described))
        described->colour =
            model == COLOUR_UNSTATED && described->palette.columns >= 3 ? COLOUR_RGB : model;
    else if (!description_set_colour(described, model,
                                     colours_of_other(stored->enumerated_colour_space)))
        (void)description_set_colour(described, COLOUR_UNSTATED, 0);
    if (profile.size && model == COLOUR_UNSTATED)
        return attach_unread(described, ATTACHED_UNREAD_NEEDED, notes,
                             "its ICC profile of unusual colours");
    return described->colour_parameters.data &&
           (!profile.size || icc_take(described, profile.data, profile.size, notes));
}

/* A JPH file may give the code points of ITU-T H.273, of which the library knows only a few. */
static bool describe_code_points(const gpuj2k_metadata *stored, description *described,
                                 remarks *notes) {
    enum { METHOD_CODE_POINTS = 5, BOX_BYTES = 10 }; /* T.814 D.4.2 */
    for (uint32_t i = 0; i < stored->box_count; i++) {
        const uint8_t *colr = stored->boxes[i].data;
        if (memcmp(stored->boxes[i].type, "colr", 4) != 0 || stored->boxes[i].size < BOX_BYTES ||
            !colr || colr[0] != METHOD_CODE_POINTS)
            continue;
        if (!has_palette(described))
            described->colour = count_role(described, ROLE_COLOUR) == 3 ? COLOUR_RGB : COLOUR_GREY;
        return icc_describe_code_points(
            described, (uint8_t[]){colr[4], colr[6], colr[8], colr[9] >> 7}, notes);
    }
    return true;
}

/* The table stays the image's, which outlives the description. */
static void describe_palette(const gpuj2k_palette *palette, description *described) {
    described->palette = (picture_palette){palette->entries, palette->columns, palette->values,
                                           .channels = palette->channels};
    described->channels->role = ROLE_INDEX;
}

/* ---- Comments ------------------------------------------------------------------------------- */

static bool starts_with(const blob *text, const char *start) {
    return text->size >= strlen(start) && !memcmp(text->data, start, strlen(start));
}

static bool is_signature(const attachment *item, const void *unused) {
    static const char *const starts[] = {"Created by OpenJPEG version",
                                         "Created by Grok",
                                         "Creator: JasPer Version",
                                         "OpenJPH Ver",
                                         "Kakadu-v",
                                         "Kdu-Layer-Info:"};
    (void)unused;
    for (size_t i = 0; item->kind == ATTACHED_COMMENT && i < COUNT_OF(starts); i++)
        if (starts_with(&item->value, starts[i]))
            return true;
    return false;
}

void forget_signatures(description *described) { detach_if(described, is_signature, NULL); }

static void take_roles(description *described, blob list, bool may_be_grey) {
    uint32_t colours = 0;
    for (uint32_t c = 0; list.size && c < described->channel_count; c++) {
        colours += starts_with(&list, "colour");
        if (c && starts_with(&list, "alpha"))
            described->channels[c].role = ROLE_ALPHA;
        const uint8_t *comma = memchr(list.data, ',', list.size);
        const size_t length = comma ? (size_t)(comma + 1 - list.data) : list.size;
        list = (blob){list.data + length, list.size - length};
    }
    if (has_palette(described))
        return;
    if (may_be_grey && colours == 1)
        (void)description_set_colour(described, COLOUR_GREY, 0);
    else if (!description_set_colour(described, described->colour,
                                     count_role(described, ROLE_COLOUR)))
        (void)description_set_colour(described, COLOUR_UNSTATED, 0);
}

static bool describe_comments(const gpuj2k_image *image, bool may_be_grey, description *described,
                              remarks *notes) {
    gpuj2k_comment comment = GPUJ2K_INIT(gpuj2k_comment);
    for (uint32_t i = 0; gpuj2k_get_comment(image, i, &comment) == GPUJ2K_OK; i++) {
        const blob text = {(uint8_t *)comment.data, comment.size};
        const size_t lead = strlen(ROLES_COMMENT);
        const attachment item = {.kind =
                                     comment.is_text ? ATTACHED_COMMENT : ATTACHED_BINARY_COMMENT,
                                 .channel = WHOLE_PICTURE,
                                 .value = text};
        if (comment.is_text && starts_with(&text, ROLES_COMMENT))
            take_roles(described, (blob){text.data + lead, text.size - lead}, may_be_grey);
        else if (text.size && !attach(described, item, notes))
            return false;
    }
    return true;
}

/* ---- Boxes ---------------------------------------------------------------------------------- */

/* BOX_KINDS if it is none of them. */
static uint32_t kind_of(const gpuj2k_box *box) {
    const bool has_uuid = box_is(box, "uuid") && box->data && box->size >= UUID_BYTES;
    uint32_t kind = 0;
    while (kind < BOX_KINDS && !(has_uuid && uuid_boxes[kind].uuid &&
                                 !memcmp(box->data, uuid_boxes[kind].uuid, UUID_BYTES)))
        kind++;
    return kind;
}

const char *box_purpose(const gpuj2k_box *box) {
    return kind_of(box) < BOX_KINDS ? uuid_boxes[kind_of(box)].name : NULL;
}

/* The other boxes only say how this one file is laid out. */
static bool is_metadata(const gpuj2k_box *box) {
    static const char *const structural[] = {"jP  ", "ftyp", "jp2h", "jp2c", "rreq", "jpch", "jplh",
                                             "free", "ftbl", "mdat", "iptr", "cidx", "fidx"};
    for (size_t i = 0; i < COUNT_OF(structural); i++)
        if (box_is(box, structural[i]))
            return false;
    return box->depth == 0;
}

/* Some writers put metadata into the header box, where readers that keep to I.5.3 pass over it. */
static bool is_in_header_box(const gpuj2k_box *box, const gpuj2k_box *top) {
    return box->depth == 1 && box_is(top, "jp2h") &&
           (box_is(box, "xml ") || box_is(box, "uuid") || box_is(box, "lbl "));
}

blob box_contents(const coded_file *coded, const gpuj2k_box *box) {
    const uint64_t start = box->offset + box->header_size;
    const bool is_whole = start <= coded->file.size && box->size <= coded->file.size - start;
    return is_whole ? (blob){(uint8_t *)coded->file.data + start, box->size} : (blob){0};
}

bool coded_has_boxes_of(const coded_file *copy, const coded_file *original) {
    gpuj2k_metadata own = GPUJ2K_INIT(gpuj2k_metadata), copied = own;
    (void)gpuj2k_get_metadata(original->image, &own);
    (void)gpuj2k_get_metadata(copy->image, &copied);
    for (uint32_t i = 0, next = 0; i < own.box_count; i++) {
        const blob wanted = box_contents(original, &own.boxes[i]);
        for (bool is_found = !is_metadata(&own.boxes[i]); !is_found; next++) {
            if (next == copied.box_count)
                return false;
            const blob contents = box_contents(copy, &copied.boxes[next]);
            is_found = contents.size == wanted.size &&
                       (!wanted.size || !memcmp(contents.data, wanted.data, wanted.size));
        }
    }
    return own.capture_x == copied.capture_x && own.display_x == copied.display_x;
}

/* GMLJP2 is an association whose first label is "gml.data". GeoJP2 outranks it, as in GDAL. */
static bool read_gml(const gpuj2k_box *top, const gpuj2k_box *end, description *described,
                     bool *is_position, remarks *notes) {
    const gpuj2k_box *label = top + 1;
    if (!box_is(top, "asoc") || label == end || !box_is(label, "lbl ") ||
        !starts_with(&(blob){(uint8_t *)label->data, label->data ? label->size : 0}, "gml.data"))
        return true;
    *is_position = position_has_transform(described);
    for (const gpuj2k_box *box = label; box < end && box->depth && !*is_position; box++)
        if (box_is(box, "xml ") && box->data &&
            !position_read_gml(described, &(blob){(uint8_t *)box->data, box->size}, is_position,
                               notes))
            return false;
    return true;
}

static bool take_uuid_box(description *described, uint32_t kind, blob contents, remarks *notes) {
    static const char exif_prefix[] = "Exif\0"; /* as in JPEG; some writers keep it */
    size_t skipped = UUID_BYTES;
    if (kind == BLOCK_EXIF && contents.size >= skipped + sizeof exif_prefix &&
        !memcmp(contents.data + skipped, exif_prefix, sizeof exif_prefix))
        skipped += sizeof exif_prefix;
    contents = (blob){contents.data + skipped, contents.size - skipped};
    if (kind == BOX_OF_ITEMS)
        return items_read(described, contents.data, contents.size, notes);
    return kind == BLOCK_GEOTIFF
               ? tiff_read_geojp2(described, &contents, notes)
               : set_block(described, (block_kind)kind, contents.data, contents.size, notes);
}

/* Libraries' profiles ask for that, since more programs read an XML box. */
static bool is_xmp_in_xml_box(const gpuj2k_box *box) {
    if (!box_is(box, "xml ") || !box->data || !memmem(box->data, box->size, "xmpmeta", 7))
        return false;
    memory_pool tree = {0};
    const bool is_xmp = xml_is(xml_parse(box->data, box->size, &tree), "xmpmeta");
    pool_release(&tree);
    return is_xmp;
}

static bool take_other_box(const coded_file *coded, const gpuj2k_box *box, const gpuj2k_box *end,
                           description *described, remarks *notes) {
    char type[sizeof box->type + 1] = "";
    memcpy(type, box->type, sizeof box->type);
    const blob contents = box_contents(coded, box);
    bool is_position = false;
    if (!contents.data)
        return attach_unread(described, ATTACHED_UNREAD, notes, "a box of type \"%s\" that is cut",
                             type);
    if (is_xmp_in_xml_box(box) && !described->blocks[BLOCK_XMP].size) {
        described->has_xmp_as_xml = true;
        return set_block(described, BLOCK_XMP, contents.data, contents.size, notes);
    }
    return read_gml(box, end, described, &is_position, notes) &&
           attach(described,
                  (attachment){is_position ? ATTACHED_POSITION_BOX : ATTACHED_BOX, type,
                               .channel = WHOLE_PICTURE, .value = contents},
                  notes);
}

static bool describe_boxes(const coded_file *coded, const gpuj2k_metadata *stored,
                           description *described, remarks *notes) {
    const gpuj2k_box *taken[BOX_KINDS + 1] = {0};
    const gpuj2k_box *end = stored->box_count ? stored->boxes + stored->box_count : stored->boxes;
    described->capture = (pixel_density){stored->capture_x, stored->capture_y};
    described->display = (pixel_density){stored->display_x, stored->display_y};
    for (const gpuj2k_box *box = stored->boxes; box < end; box++) {
        const uint32_t kind = kind_of(box);
        if (kind == BOX_KINDS || !is_metadata(box) || taken[kind])
            continue;
        taken[kind] = box;
        if (!take_uuid_box(described, kind, (blob){(uint8_t *)box->data, box->size}, notes))
            return false;
    }
    for (const gpuj2k_box *box = stored->boxes, *top = box; box < end; box++) {
        top = box->depth ? top : box;
        if ((is_metadata(box) || is_in_header_box(box, top)) && taken[kind_of(box)] != box &&
            !take_other_box(coded, box, end, described, notes))
            return false;
    }
    return true;
}

/* A bare codestream that is whole ends in EOC, but for padding. */
static bool account_for_tail(const coded_file *coded, description *described, remarks *notes) {
    const uint8_t *data = coded->file.data, *end = data + coded->file.size;
    while (end > data + 2 && (end[-1] == 0xFF || is_all_padding(end - 1, 1)))
        end--;
    gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    return (end[-2] == 0xFF && end[-1] == 0xD9) ||
           gpuj2k_inspect(coded->image, GPUJ2K_INSPECT_TILE_PARTS, &found, &report) != GPUJ2K_OK ||
           report.warnings & GPUJ2K_W_MISSING_EOC ||
           attach_unread(described, ATTACHED_UNREAD, notes, "the data after the codestream's end");
}

/* A value that was given for the bits as stored names the same bits under the other sign. */
static void follow_sign(description *described) {
    for (uint32_t c = 0; c < described->channel_count; c++) {
        channel_description *channel = &described->channels[c], as_stored = *channel;
        as_stored.is_signed = !channel->is_signed;
        if (!nodata_is_sample(channel) && nodata_is_sample(&as_stored))
            channel->nodata +=
                (channel->is_signed ? -1 : 1) * (double)((uint64_t)1 << channel->bits);
    }
}

bool coded_describe(const coded_file *coded, gpuj2k_view *view, const read_options *options,
                    description *described, bool *has_sidecar, remarks *notes) {
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(coded->image, &stored);
    gpuj2k_view whole = {.struct_size = sizeof whole,
                         .flags = view->flags,
                         .sign = view->sign,
                         .colour_space = view->colour_space};
    const gpuj2k_colour_space space = colour_space_in_view(coded->image, whole);
    whole.flags |= stored.palette ? GPUJ2K_RAW_COMPONENTS : 0;
    if (!describe_channels(coded->image, &whole, described, notes))
        return false;
    if (stored.palette)
        describe_palette(stored.palette, described);
    view->flags = whole.flags;
    const bool worked =
        describe_colour(space, &stored, described, notes) &&
        (space || describe_code_points(&stored, described, notes)) &&
        keep_alpha_in_place(coded->image, view, described, notes) &&
        describe_comments(coded->image, !view->colour_space && !stored.icc_size, described,
                          notes) &&
        describe_boxes(coded, &stored, described, notes) &&
        (stored.box_count || account_for_tail(coded, described, notes)) &&
        sidecars_read(described, options->path, options->max_metadata_bytes, has_sidecar, notes) &&
        sidecar_note_unread_mask(described, options->path, has_sidecar, notes) &&
        settle_gdal_items(described, notes);
    if (worked && view->sign)
        follow_sign(described);
    return worked;
}

#include "imageio/jpeg2000/boxes.h"

#include <stdlib.h>
#include <string.h>

enum { UUID_BYTES = 16, ICC_SPACE_OFFSET = 16 };

static const struct {
    const char *name, *uuid;
} known[METADATA_KINDS] = {
    [METADATA_XMP] = {"XMP", "\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC"},
    [METADATA_EXIF] = {"EXIF", "JpgTiffExif->JP2"},
    [METADATA_IPTC] = {"IPTC", "\x33\xC7\xA4\xD2\xB8\x1D\x47\x23\xA0\xBA\xF1\xA3\xE0\x97\xAD\x38"},
    [METADATA_GEOTIFF] = {"GeoJP2",
                          "\xB1\x4B\xF8\xBD\x08\x3D\x4B\x43\xA5\xAE\x8C\xD7\xD5\xA6\xCE\x03"}};

/* METADATA_KINDS if it is none of them. */
static uint32_t kind_of(const gpuj2k_box *box) {
    const bool has_uuid = !memcmp(box->type, "uuid", 4) && box->data && box->size >= UUID_BYTES;
    uint32_t kind = 0;
    while (kind < METADATA_KINDS &&
           !(has_uuid && known[kind].uuid && !memcmp(box->data, known[kind].uuid, UUID_BYTES)))
        kind++;
    return kind;
}

const char *box_purpose(const gpuj2k_box *box) {
    return kind_of(box) < METADATA_KINDS ? known[kind_of(box)].name : NULL;
}

/* The other boxes only say how this one file is laid out. */
static bool is_metadata(const gpuj2k_box *box) {
    static const char *const structural[] = {"jP  ", "ftyp", "jp2h", "jp2c", "rreq", "jpch", "jplh",
                                             "free", "ftbl", "mdat", "iptr", "cidx", "fidx"};
    for (size_t i = 0; i < COUNT_OF(structural); i++)
        if (!memcmp(box->type, structural[i], sizeof box->type))
            return false;
    return box->depth == 0;
}

static gpuj2k_metadata stored_metadata(const gpuj2k_image *image) {
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(image, &stored);
    return stored;
}

static bool start_set(box_set *set, size_t capacity, remarks *notes) {
    set->metadata.boxes = set->boxes = calloc(capacity + 1, sizeof *set->boxes);
    set->metadata.box_count = 0;
    return set->boxes || refuse_memory(notes);
}

static void add_box(box_set *set, const char *type, const void *contents, uint64_t size) {
    gpuj2k_box *box = &set->boxes[set->metadata.box_count++];
    *box = (gpuj2k_box){.struct_size = sizeof *box, .size = size, .data = contents};
    memcpy(box->type, type, sizeof box->type);
}

bool boxes_from_metadata(box_set *set, const picture_metadata *metadata, remarks *notes) {
    /* Archives look for the capture resolution, and viewers for the display resolution. */
    set->metadata = (gpuj2k_metadata){.struct_size = sizeof(gpuj2k_metadata),
                                      .icc_profile = metadata->items[METADATA_ICC].data,
                                      .icc_size = metadata->items[METADATA_ICC].size,
                                      .capture_x = metadata->x_resolution,
                                      .capture_y = metadata->y_resolution,
                                      .display_x = metadata->x_resolution,
                                      .display_y = metadata->y_resolution};
    if (!start_set(set, METADATA_KINDS, notes))
        return false;
    for (uint32_t kind = 0; kind < METADATA_KINDS; kind++) {
        const blob *item = &metadata->items[kind];
        if (!known[kind].uuid || !item->size)
            continue;
        blob *contents = &set->contents[kind];
        *contents = (blob){malloc(UUID_BYTES + item->size), UUID_BYTES + item->size};
        if (!contents->data)
            return refuse_memory(notes);
        memcpy(mempcpy(contents->data, known[kind].uuid, UUID_BYTES), item->data, item->size);
        add_box(set, "uuid", contents->data, contents->size);
    }
    return true;
}

bool boxes_from_coded(box_set *set, const coded_file *coded, remarks *notes) {
    const gpuj2k_metadata stored = set->metadata = stored_metadata(coded->image);
    if (!start_set(set, stored.box_count, notes))
        return false;
    for (const gpuj2k_box *box = stored.boxes; box < stored.boxes + stored.box_count; box++) {
        /* The library gives no contents for a superbox, so they come from the file. */
        const uint64_t start = box->offset + box->header_size;
        if (is_metadata(box) && start <= coded->file.size && box->size <= coded->file.size - start)
            add_box(set, box->type, coded->file.data + start, box->size);
    }
    return true;
}

void boxes_free(box_set *set) {
    for (uint32_t kind = 0; kind < METADATA_KINDS; kind++)
        free(set->contents[kind].data);
    free(set->boxes);
    *set = (box_set){0};
}

static bool take_box(picture_metadata *metadata, const gpuj2k_box *box, remarks *notes) {
    static const char exif_prefix[] = "Exif\0"; /* as in JPEG; some writers keep it */
    const uint32_t kind = kind_of(box);
    if (kind == METADATA_KINDS || metadata->items[kind].size) {
        note_warning(notes, "a box of type \"%.4s\" is dropped, as the output cannot hold it",
                     box->type);
        return true;
    }
    const uint8_t *contents = box->data;
    size_t skipped = UUID_BYTES;
    if (kind == METADATA_EXIF && box->size >= skipped + sizeof exif_prefix &&
        !memcmp(contents + skipped, exif_prefix, sizeof exif_prefix))
        skipped += sizeof exif_prefix;
    return blob_set(&metadata->items[kind], contents + skipped, box->size - skipped, notes);
}

bool metadata_from_boxes(picture_metadata *metadata, const gpuj2k_image *image, remarks *notes) {
    const gpuj2k_metadata stored = stored_metadata(image);
    const bool has_capture = stored.capture_x > 0 && stored.capture_y > 0;
    metadata->x_resolution = has_capture ? stored.capture_x : stored.display_x;
    metadata->y_resolution = has_capture ? stored.capture_y : stored.display_y;
    for (uint32_t i = 0; i < stored.box_count; i++)
        if (is_metadata(&stored.boxes[i]) && !take_box(metadata, &stored.boxes[i], notes))
            return false;
    return blob_set(&metadata->items[METADATA_ICC], stored.icc_profile, stored.icc_size, notes);
}

static bool comment_starts_with(const gpuj2k_comment *comment, const char *text) {
    return comment->is_text && comment->size >= strlen(text) &&
           !memcmp(comment->data, text, strlen(text));
}

/* These describe the old codestream, and would be untrue of the new one. */
static bool is_signature(const gpuj2k_comment *comment) {
    static const char *const starts[] = {"Created by OpenJPEG version",
                                         "Created by Grok",
                                         "Creator: JasPer Version",
                                         "OpenJPH Ver",
                                         "Kakadu-v",
                                         "Kdu-Layer-Info:"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (comment_starts_with(comment, starts[i]))
            return true;
    return false;
}

void warn_of_dropped_comments(const gpuj2k_image *image, const char *kept, remarks *notes) {
    gpuj2k_comment comment = GPUJ2K_INIT(gpuj2k_comment);
    for (uint32_t i = 0; gpuj2k_get_comment(image, i, &comment) == GPUJ2K_OK; i++) {
        const bool is_kept =
            kept && comment.size == strlen(kept) && comment_starts_with(&comment, kept);
        if (!is_kept && !is_signature(&comment))
            note_warning(notes,
                         "a comment is dropped; --comment sets one, and transcode keeps all");
    }
}

static gpuj2k_colour_space colour_space_of(const gpuj2k_pixels *shape, const gpuj2k_image *image) {
    const gpuj2k_metadata stored = stored_metadata(image);
    if (shape->colour_space != GPUJ2K_COLOUR_ICC)
        return shape->colour_space;
    if (stored.icc_size < ICC_SPACE_OFFSET + 4)
        return GPUJ2K_COLOUR_UNKNOWN;
    const char *space = (const char *)stored.icc_profile + ICC_SPACE_OFFSET;
    return !memcmp(space, "CMYK", 4)   ? GPUJ2K_COLOUR_CMYK
           : !memcmp(space, "GRAY", 4) ? GPUJ2K_COLOUR_GREY
                                       : GPUJ2K_COLOUR_UNKNOWN;
}

picture_shape frame_shape(const frame *described, const gpuj2k_image *image) {
    const gpuj2k_pixels *pixels = &described->pixels;
    return (picture_shape){.width = pixels->width,
                           .height = pixels->height,
                           .components = pixels->components,
                           .bits = pixels->bits,
                           .is_signed = sample_type_is_signed(pixels->sample_type),
                           .colour_space = colour_space_of(pixels, image),
                           .alpha = pixels->alpha};
}

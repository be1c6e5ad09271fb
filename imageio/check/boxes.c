/* The rules of T.800 annex I, and of T.814 annex D where a JPH file's differ. A JPX file is held
 * only to those that it shares with JP2. */
#include "imageio/jpeg2000/boxes.h"
#include "imageio/check/structure.h"
#include "imageio/jpeg2000/conventions.h"
#include "imageio/metadata/xml.h"

#include <stdlib.h>

typedef struct {
    const coded_file *coded;
    gpuj2k_info info;
    enum { BRAND_JP2, BRAND_JPH, BRAND_JPX, BRAND_OTHER } brand;
    const gpuj2k_box *first, *end; /* all the boxes, each before those within it */
    verdict *found;
} box_walk;

#define require(walk, holds, ...) ((holds) ? (void)0 : note_violation((walk)->found, __VA_ARGS__))

/* ---- Finding boxes. A parent of NULL is the file. ------------------------------------------- */

/* The first of a type in the parent, after `last` unless that is NULL. A NULL type is any. */
static const gpuj2k_box *next_box(const box_walk *walk, const gpuj2k_box *parent,
                                  const gpuj2k_box *last, const char *type) {
    const uint32_t depth = parent ? parent->depth + 1 : 0;
    last = last ? last : parent;
    for (const gpuj2k_box *box = last ? last + 1 : walk->first;
         box < walk->end && box->depth >= depth; box++)
        if (box->depth == depth && (!type || box_is(box, type)))
            return box;
    return NULL;
}

/* Notes it if there is a second, or none where one is needed. */
static const gpuj2k_box *only_box(const box_walk *walk, const gpuj2k_box *parent, const char *type,
                                  bool is_needed) {
    const gpuj2k_box *box = next_box(walk, parent, NULL, type);
    require(walk, box || !is_needed, "it has no \"%s\" box where one is needed", type);
    require(walk, !box || !next_box(walk, parent, box, type), "it has a second \"%s\" box", type);
    return box;
}

static blob contents_of(const box_walk *walk, const gpuj2k_box *box) {
    return box ? box_contents(walk->coded, box) : (blob){0};
}

static void require_size(const box_walk *walk, const gpuj2k_box *box, uint64_t size) {
    require(walk, box->size == size, "its \"%.4s\" box has %ju bytes, and should have %ju",
            box->type, (uintmax_t)box->size, (uintmax_t)size);
}

/* The library cuts a box to what holds it, and passes over bytes too few to be one. */
static void check_lengths(const box_walk *walk, const gpuj2k_box *parent) {
    const blob file = {(uint8_t *)walk->coded->file.data, walk->coded->file.size};
    uint64_t end = parent ? parent->offset + parent->header_size : 0;
    for (const gpuj2k_box *box = NULL; (box = next_box(walk, parent, box, NULL));) {
        uint64_t length = field_at(file, box->offset, 4);
        if (length == 1)
            length = (uint64_t)field_at(file, box->offset + 8, 4) << 32 |
                     field_at(file, box->offset + 12, 4);
        end = box->offset + box->header_size + box->size;
        require(walk, length ? box->offset + length == end : end == file.size,
                "the length of its \"%.4s\" box is wrong", box->type);
    }
    require(walk, end == (parent ? parent->offset + parent->header_size + parent->size : file.size),
            "it has bytes that are in no box");
}

/* ---- The file type (I.5.1 and I.5.2) -------------------------------------------------------- */

static void check_file_type(box_walk *walk) {
    static const char brands[][5] = {"jp2 ", "jph ", "jpx "};
    enum { LIST_START = 8, CAPABILITY_HT = 0x4000, CAPABILITY_PART_2 = 0x8000 };
    const gpuj2k_box *signature = only_box(walk, NULL, "jP  ", true),
                     *type = only_box(walk, NULL, "ftyp", true);
    require(walk, field_at(contents_of(walk, signature), 0, 4) == 0x0D0A870A,
            "its signature is wrong");
    require(walk, type == walk->first + 1, "its second box is not the file type");
    const blob fields = contents_of(walk, type);
    while (walk->brand < BRAND_OTHER &&
           (fields.size < 4 || memcmp(fields.data, brands[walk->brand], 4) != 0))
        walk->brand++;
    bool lists_brand = false;
    for (size_t at = LIST_START; at + 4 <= fields.size; at += 4)
        lists_brand |= !memcmp(fields.data + at, fields.data, 4);
    require(walk, walk->brand != BRAND_OTHER, "its brand is not that of JP2, JPH or JPX");
    require(walk, lists_brand && fields.size % 4 == 0,
            "its compatibility list is malformed, or lacks its brand");
    if (walk->brand == BRAND_JPX) {
        note_warning(&walk->found->notes,
                     "it is a JPX file, so only the rules that JPX shares with JP2 are checked");
        return;
    }
    const uint32_t parts = walk->info.capabilities & (CAPABILITY_HT | CAPABILITY_PART_2);
    require(walk, field_at(fields, 4, 4) == 0, "its minor version is not 0");
    require(walk, walk->brand == BRAND_JPH ? parts & CAPABILITY_HT : !parts,
            "its codestream is not of the kind that its brand holds");
}

/* ---- The header (I.5.3) --------------------------------------------------------------------- */

static uint32_t depth_code(const box_walk *walk, uint32_t component) {
    const gpuj2k_view stored = {sizeof stored, .flags = GPUJ2K_RAW_COMPONENTS};
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    (void)gpuj2k_get_plane(walk->coded->image, &stored, component, &plane);
    return (plane.bits - 1) | (sample_type_is_signed(plane.sample_type) ? 0x80 : 0);
}

/* Says whether the colour space is marked as unknown. */
static bool check_image_header(const box_walk *walk, const gpuj2k_box *header) {
    enum { BYTES = 14, VARYING_DEPTH = 255, WAVELET = 7 };
    const gpuj2k_box *ihdr = only_box(walk, header, "ihdr", true);
    if (!ihdr)
        return false;
    const blob fields = contents_of(walk, ihdr);
    const gpuj2k_info *info = &walk->info;
    const uint32_t depth = field_at(fields, 10, 1), is_unknown = field_at(fields, 12, 1),
                   has_rights = field_at(fields, 13, 1);
    require(walk, ihdr == header + 1, "the image header is not the first box of the JP2 header");
    require_size(walk, ihdr, BYTES);
    require(walk, field_at(fields, 11, 1) == WAVELET && is_unknown <= 1 && has_rights <= 1,
            "the image header has a reserved value in C, UnkC or IPR");
    require(walk, has_rights != 1 || next_box(walk, NULL, NULL, "jp2i"),
            "the image header promises an intellectual property box, and there is none");
    const gpuj2k_box *bpcc = only_box(walk, header, "bpcc", depth == VARYING_DEPTH);
    if (bpcc)
        require_size(walk, bpcc, info->components);
    bool agrees = field_at(fields, 0, 4) == info->height && field_at(fields, 4, 4) == info->width &&
                  field_at(fields, 8, 2) == info->components;
    for (uint32_t c = 0; c < info->components; c++)
        agrees &= depth_code(walk, c) ==
                  (depth == VARYING_DEPTH ? field_at(contents_of(walk, bpcc), c, 1) : depth);
    check_warnings(agrees ? 0 : GPUJ2K_W_HEADER_MISMATCH, walk->found);
    return is_unknown;
}

/* JP2 takes only the profiles of input devices and displays that are curves and a matrix. */
static void check_icc(const box_walk *walk, blob profile, bool is_restricted) {
    enum { CLASS = 12, TAG_COUNT = 128, TAG_BYTES = 12 }; /* ICC.1, 7.2 and 7.3 */
    const uint64_t tags = field_at(profile, TAG_COUNT, 4),
                   table_end = TAG_COUNT + 4 + tags * TAG_BYTES;
    if (!profile.data || field_at(profile, 0, 4) != profile.size || table_end > profile.size) {
        note_violation(walk->found, "its ICC profile does not have the size that it states");
        return;
    }
    bool has_table = false;
    for (size_t at = TAG_COUNT + 4; at < table_end; at += TAG_BYTES)
        has_table |= !memcmp(profile.data + at, "A2B0", 4);
    const uint8_t *class = profile.data + CLASS;
    require(walk,
            !is_restricted ||
                (!has_table && (!memcmp(class, "scnr", 4) || !memcmp(class, "mntr", 4))),
            "its ICC profile is not of the restricted kind that its box says");
}

static void check_colour(const box_walk *walk, const gpuj2k_box *colr) {
    enum {
        ENUMERATED = 1,
        RESTRICTED_ICC,
        ANY_ICC,
        VENDOR,
        CODE_POINTS,
        START = 3,
        SRGB = 16,
        SYCC = 18
    };
    const blob fields = contents_of(walk, colr);
    const uint32_t method = field_at(fields, 0, 1), space = field_at(fields, START, 4);
    if (method == RESTRICTED_ICC || method == ANY_ICC)
        check_icc(walk,
                  fields.size > START ? (blob){fields.data + START, fields.size - START}
                                      : (blob){0},
                  method == RESTRICTED_ICC);
    if (walk->brand == BRAND_JPX)
        return;
    require(walk,
            method == ENUMERATED || method == RESTRICTED_ICC ||
                (walk->brand == BRAND_JPH && (method == ANY_ICC || method == CODE_POINTS)),
            "a colour specification has the method %u, which its brand does not", method);
    require(walk, field_at(fields, 1, 2) == 0, "a colour specification's PREC or APPROX is not 0");
    if (method == ENUMERATED) {
        require_size(walk, colr, START + 4);
        require(walk, space >= SRGB && space <= SYCC,
                "its colour space %u is not sRGB, grey or sYCC", space);
    }
}

static void check_colours(const box_walk *walk, const gpuj2k_box *header, bool is_unknown) {
    const gpuj2k_box *last = NULL;
    for (const gpuj2k_box *colr; (colr = next_box(walk, header, last, "colr")); last = colr) {
        require(walk, !last || colr == last + 1, "its colour specifications are not together");
        check_colour(walk, colr);
    }
    require(walk, last || walk->brand == BRAND_JPX || (walk->brand == BRAND_JPH && is_unknown),
            "it has no colour specification");
}

static void check_palette(const box_walk *walk, const gpuj2k_box *header) {
    enum { MOST_ENTRIES = 1024, DEEPEST_CODE = 37, DEPTHS_START = 3, MAPPING_BYTES = 4 };
    const gpuj2k_box *pclr = only_box(walk, header, "pclr", next_box(walk, header, NULL, "cmap"));
    const blob table = contents_of(walk, pclr),
               map = contents_of(walk, only_box(walk, header, "cmap", pclr));
    const uint32_t entries = field_at(table, 0, 2), columns = field_at(table, 2, 1);
    if (!pclr)
        return;
    bool is_sound = entries && entries <= MOST_ENTRIES && columns && map.size % MAPPING_BYTES == 0;
    uint64_t size = DEPTHS_START + columns;
    for (uint32_t c = 0; c < columns; c++) {
        const uint32_t code = field_at(table, DEPTHS_START + c, 1) & 0x7F;
        is_sound &= code <= DEEPEST_CODE;
        size += (uint64_t)entries * (code / 8 + 1);
    }
    for (size_t at = 0; at < map.size; at += MAPPING_BYTES) {
        const uint32_t is_looked_up = field_at(map, at + 2, 1);
        is_sound &= field_at(map, at, 2) < walk->info.components && is_looked_up <= 1 &&
                    field_at(map, at + 3, 1) < (is_looked_up ? columns : 1);
    }
    require_size(walk, pclr, size);
    require(walk, is_sound, "its palette or its component mapping has an impossible value");
}

static void check_channels(const box_walk *walk, const gpuj2k_box *header) {
    enum { ENTRY_BYTES = 6, LAST_JP2_TYPE = 2, LAST_JPH_TYPE = 3, UNSPECIFIED = 65535 };
    const gpuj2k_box *cdef = only_box(walk, header, "cdef", false);
    const blob fields = contents_of(walk, cdef);
    if (!cdef)
        return;
    require_size(walk, cdef, 2 + (uint64_t)field_at(fields, 0, 2) * ENTRY_BYTES);
    bool is_sound = fields.size > 2;
    for (size_t at = 2; at < fields.size; at += ENTRY_BYTES) {
        const uint32_t type = field_at(fields, at + 2, 2);
        is_sound &= type == UNSPECIFIED ||
                    type <= (walk->brand == BRAND_JP2 ? LAST_JP2_TYPE : LAST_JPH_TYPE);
    }
    require(walk, is_sound, "its channel definition is empty, or has a reserved type");
}

static void check_resolution(const box_walk *walk, const gpuj2k_box *header) {
    enum { BYTES = 10, FRACTIONS_END = 8 };
    const gpuj2k_box *res = only_box(walk, header, "res ", false);
    if (!res)
        return;
    const gpuj2k_box *kinds[] = {only_box(walk, res, "resc", false),
                                 only_box(walk, res, "resd", false)};
    check_lengths(walk, res);
    require(walk, kinds[0] || kinds[1], "its resolution box is empty");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!kinds[i])
            continue;
        require_size(walk, kinds[i], BYTES);
        for (size_t at = 0; at < FRACTIONS_END; at += 2)
            require(walk, field_at(contents_of(walk, kinds[i]), at, 2),
                    "a resolution has a term of 0");
    }
}

/* ---- Further information (I.7) -------------------------------------------------------------- */

static void check_xml(const box_walk *walk, blob text, const char *what) {
    remarks why = {0};
    require(walk, xml_check(text.data, text.size, &why), "%s %.200s", what, why.error);
}

static void check_uuid_list(const box_walk *walk, const gpuj2k_box *uinf) {
    enum { LOCATION_START = 4 };
    const gpuj2k_box *ulst = only_box(walk, uinf, "ulst", true);
    const blob url = contents_of(walk, only_box(walk, uinf, "url ", true));
    check_lengths(walk, uinf);
    if (ulst)
        require_size(walk, ulst,
                     2 + (uint64_t)field_at(contents_of(walk, ulst), 0, 2) * UUID_BYTES);
    const bool is_ended =
        url.size > LOCATION_START && !field_at(url, 0, 4) && !url.data[url.size - 1];
    const blob text = is_ended ? convert_text(UTF_8, UTF_8, url.data, url.size) : (blob){0};
    require(walk, text.data, "a URL box is malformed");
    free(text.data);
}

static void check_further_box(const box_walk *walk, const gpuj2k_box *box) {
    const blob contents = contents_of(walk, box);
    if (box_is(box, "xml "))
        check_xml(walk, contents, "an XML box");
    else if (box_is(box, "uinf"))
        check_uuid_list(walk, box);
    else if (box_is(box, "uuid") && contents.size <= UUID_BYTES)
        note_violation(walk->found, "a UUID box holds no data");
    else if (box_purpose(box) == uuid_boxes[BLOCK_XMP].name)
        check_xml(walk, (blob){contents.data + UUID_BYTES, contents.size - UUID_BYTES}, "its XMP");
}

blob check_boxes(const coded_file *coded, verdict *found) {
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(coded->image, &stored);
    box_walk walk = {coded,        GPUJ2K_INIT(gpuj2k_info),        BRAND_JP2,
                     stored.boxes, stored.boxes + stored.box_count, found};
    (void)gpuj2k_get_info(coded->image, &walk.info);
    check_lengths(&walk, NULL);
    check_file_type(&walk);
    const gpuj2k_box *header = only_box(&walk, NULL, "jp2h", walk.brand != BRAND_JPX);
    const gpuj2k_box *codestream = next_box(&walk, NULL, NULL, "jp2c");
    require(&walk, codestream && (!header || header < codestream),
            "it has no codestream box after its JP2 header");
    if (header) {
        check_lengths(&walk, header);
        check_colours(&walk, header, check_image_header(&walk, header));
        check_palette(&walk, header);
        check_channels(&walk, header);
        check_resolution(&walk, header);
    }
    for (const gpuj2k_box *box = NULL; (box = next_box(&walk, NULL, box, NULL));)
        check_further_box(&walk, box);
    return contents_of(&walk, codestream);
}

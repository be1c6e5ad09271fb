#include "container/boxes/icc_writer.h"

#include "gpuj2k/cinema.h"
#include "model/geometry.h"

/* Places in the header (ICC.1 7.2). The tag table follows it: a count, and then entries. */
enum { AT_CLASS = 12, AT_SPACE = 16, AT_CONNECTION_SPACE = 20 };
enum { AT_SIGNATURE = 36, AT_ILLUMINANT = 68, AT_DIGEST = 84, DIGEST_BYTES = 16 };
enum { HEADER_BYTES = 128, TABLE_START = HEADER_BYTES + 4, ENTRY_BYTES = 12 };

typedef struct {
    const char *name;
    const uint8_t *data; /* NULL if there is no such tag */
    size_t size;
} icc_tag;

static bool says(icc_profile profile, size_t at, const char text[4]) {
    return profile.size >= HEADER_BYTES && memcmp(profile.data + at, text, 4) == 0;
}

bool icc_is_cmyk(icc_profile profile) { return says(profile, AT_SPACE, "CMYK"); }

uint32_t icc_colour_count(icc_profile profile) {
    static const char *const triples[] = {"RGB ", "XYZ ", "Lab ", "Luv ", "YCbr",
                                          "Yxy ", "HSV ", "HLS ", "CMY "};
    for (size_t i = 0; i < COUNT_OF(triples); i++)
        if (says(profile, AT_SPACE, triples[i]))
            return 3;
    for (uint32_t count = 2; count < 16; count++)
        if (says(profile, AT_SPACE, (char[]){"0123456789ABCDEF"[count], 'C', 'L', 'R'}))
            return count;
    return says(profile, AT_SPACE, "GRAY") ? 1 : icc_is_cmyk(profile) ? 4 : 0;
}

static icc_tag find_tag(icc_profile profile, const char *name) {
    const uint64_t count =
        profile.size >= TABLE_START ? load_big_endian(profile.data + HEADER_BYTES, 4) : 0;
    for (uint64_t i = 0; i < count && TABLE_START + (i + 1) * ENTRY_BYTES <= profile.size; i++) {
        const uint8_t *entry = profile.data + TABLE_START + i * ENTRY_BYTES;
        const uint64_t offset = load_big_endian(entry + 4, 4), size = load_big_endian(entry + 8, 4);
        if (memcmp(entry, name, 4) == 0 && offset + size <= profile.size)
            return (icc_tag){name, profile.data + offset, size};
    }
    return (icc_tag){name, NULL, 0};
}

static const char *const matrix_tags[] = {"rXYZ", "gXYZ", "bXYZ", "rTRC", "gTRC", "bTRC"};

static bool has_restricted_spaces(icc_profile profile) {
    return says(profile, AT_SIGNATURE, "acsp") && says(profile, AT_CONNECTION_SPACE, "XYZ ") &&
           (says(profile, AT_SPACE, "GRAY") || says(profile, AT_SPACE, "RGB "));
}

static bool has_curves(icc_profile profile) {
    bool has_matrix = true;
    for (size_t i = 0; i < COUNT_OF(matrix_tags); i++)
        has_matrix = has_matrix && find_tag(profile, matrix_tags[i]).data;
    return says(profile, AT_SPACE, "GRAY") ? find_tag(profile, "kTRC").data != NULL : has_matrix;
}

static bool has_restricted_class(icc_profile profile) {
    return says(profile, AT_CLASS, "scnr") || says(profile, AT_CLASS, "mntr");
}

bool icc_is_restricted(icc_profile profile) {
    return has_restricted_spaces(profile) && has_restricted_class(profile) &&
           !find_tag(profile, "A2B0").data && load_big_endian(profile.data, 4) == profile.size;
}

static void write_profile(field_writer *out, const uint8_t header[HEADER_BYTES],
                          const icc_tag *tags, size_t count) {
    put_bytes(out, header, HEADER_BYTES);
    put_u32(out, count);
    uint64_t offset = TABLE_START + count * ENTRY_BYTES;
    for (size_t i = 0; i < count; i++) {
        put_bytes(out, tags[i].name, 4);
        put_u32(out, offset);
        put_u32(out, tags[i].size);
        offset += round_up(tags[i].size, 4);
    }
    for (size_t i = 0; i < count; i++) {
        put_bytes(out, tags[i].data, tags[i].size);
        put_bytes(out, "\0\0\0", round_up(tags[i].size, 4) - tags[i].size);
    }
    patch_field(out, 0, offset, 4);
}

bool write_restricted_profile(field_writer *out, icc_profile profile) {
    /* A curve of 65,536 points takes 128 KiB. This keeps tags that overlap from multiplying more.
     */
    enum { LARGEST_TAG = 1 << 20 };
    static const char *const other_tags[] = {"desc", "cprt", "wtpt", "chad", "kTRC"};
    icc_tag tags[COUNT_OF(other_tags) + COUNT_OF(matrix_tags)];
    size_t count = 0;
    if (!has_restricted_spaces(profile) || !has_curves(profile))
        return false;
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        tags[count] =
            find_tag(profile, i < COUNT_OF(other_tags) ? other_tags[i]
                                                       : matrix_tags[i - COUNT_OF(other_tags)]);
        if (tags[count].size > LARGEST_TAG)
            return false;
        count += tags[count].data != NULL;
    }
    uint8_t header[HEADER_BYTES];
    memcpy(header, profile.data, HEADER_BYTES);
    memset(header + AT_DIGEST, 0, DIGEST_BYTES);
    if (!has_restricted_class(profile))
        memcpy(header + AT_CLASS, (char[]){'s', 'c', 'n', 'r'}, 4);
    write_profile(out, header, tags, count);
    return true;
}

enum { XYZ_TAG_BYTES = 20, XYZ_NUMBERS_START = 8 };

/* The numbers have 16 bits of fraction. */
static icc_tag xyz_tag(const char *name, uint8_t bytes[XYZ_TAG_BYTES], const int32_t numbers[3]) {
    memcpy(bytes, (char[XYZ_NUMBERS_START]){"XYZ "}, XYZ_NUMBERS_START);
    for (size_t i = 0; i < 3; i++)
        store_big_endian(bytes + XYZ_NUMBERS_START + 4 * i, (uint32_t)numbers[i], 4);
    return (icc_tag){name, bytes, XYZ_TAG_BYTES};
}

/* Equal codes are the equal-energy white. The three "primaries" are X, Y and Z themselves, taken
 * from that white to D50 by the Bradford transform. */
void write_cinema_profile(field_writer *out) {
    static const int32_t white[] = {65536, 65536, 65536}, d50[] = {63190, 65536, 54061};
    static const int32_t axes[3][3] = {
        {65391, -639, -487}, {-272, 66736, 882}, {-1929, -561, 53666}};
    static const uint8_t gamma[14] = "curv\0\0\0\0\0\0\0\1\x02\x9A"; /* 666 / 256 */
    static const uint8_t rights[] = "text\0\0\0\0No copyright";
    /* 22 bytes of ASCII, and then the 78 zeros that stand for no other translation. */
    static const uint8_t name[12 + 22 + 78] = "desc\0\0\0\0\0\0\0\x16"
                                              "Digital cinema X'Y'Z'";
    uint8_t numbers[5][XYZ_TAG_BYTES];
    const icc_tag tags[] = {
        {"desc", name, sizeof name},          {"cprt", rights, sizeof rights},
        xyz_tag("wtpt", numbers[0], white),   xyz_tag("rXYZ", numbers[1], axes[0]),
        xyz_tag("gXYZ", numbers[2], axes[1]), xyz_tag("bXYZ", numbers[3], axes[2]),
        {"rTRC", gamma, sizeof gamma},        {"gTRC", gamma, sizeof gamma},
        {"bTRC", gamma, sizeof gamma}};
    /* Version 2.2, an input profile from RGB to XYZ, and a fixed date: 1 January 2026. */
    uint8_t header[HEADER_BYTES] =
        "\0\0\0\0\0\0\0\0\x02\x20\0\0scnrRGB XYZ \x07\xEA\0\1\0\1\0\0\0\0\0\0acsp";
    memcpy(header + AT_ILLUMINANT, xyz_tag("", numbers[4], d50).data + XYZ_NUMBERS_START, 12);
    write_profile(out, header, tags, COUNT_OF(tags));
}

size_t gpuj2k_get_xyz_profile(void *to, size_t capacity) {
    field_writer profile = {0};
    write_cinema_profile(&profile);
    const size_t size = profile.failed ? 0 : profile.bytes.count;
    if (to && size && size <= capacity)
        memcpy(to, profile.bytes.items, size);
    list_free(&profile.bytes);
    return size;
}

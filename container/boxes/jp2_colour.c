#include "container/boxes/jp2_colour.h"

#include "container/boxes/icc_writer.h"
#include "container/bytes.h"

typedef struct { /* one colr box */
    gpuj2k_colour_space space;
    uint32_t enumerated;
    field_reader rest; /* the profile, or the parameters that follow EnumCS */
    int8_t precedence;
    uint8_t approximation; /* 1 is exact and 4 poor; 0 does not say */
} specification;

static const struct {
    uint8_t enumerated, colours;
    uint8_t space;       /* gpuj2k_colour_space */
    bool is_understood;  /* we convert it, or picture formats can hold it */
} enumerated_spaces[] = {/* T.801 table M.25 */
                         {ENUMERATED_WHITE_IS_0, 1, GPUJ2K_COLOUR_OTHER, true},
                         {ENUMERATED_VIDEO_YCC, 3, GPUJ2K_COLOUR_OTHER, true},
                         {ENUMERATED_FULL_YCC, 3, GPUJ2K_COLOUR_OTHER, true},
                         {ENUMERATED_REC601, 3, GPUJ2K_COLOUR_OTHER, true},
                         {9, 3, GPUJ2K_COLOUR_OTHER, false},  /* PhotoYCC */
                         {11, 3, GPUJ2K_COLOUR_OTHER, false}, /* CMY */
                         {ENUMERATED_CMYK, 4, GPUJ2K_COLOUR_CMYK, true},
                         {ENUMERATED_YCCK, 4, GPUJ2K_COLOUR_OTHER, true},
                         {ENUMERATED_LAB, 3, GPUJ2K_COLOUR_OTHER, true},
                         {ENUMERATED_BLACK_IS_0, 1, GPUJ2K_COLOUR_OTHER, true},
                         {ENUMERATED_SRGB, 3, GPUJ2K_COLOUR_SRGB, true},
                         {ENUMERATED_GREY, 1, GPUJ2K_COLOUR_GREY, true},
                         {ENUMERATED_SYCC, 3, GPUJ2K_COLOUR_SYCC, true},
                         {19, 3, GPUJ2K_COLOUR_OTHER, false}, /* CIEJab */
                         {20, 3, GPUJ2K_COLOUR_OTHER, false}, /* e-sRGB */
                         {21, 3, GPUJ2K_COLOUR_OTHER, false}, /* ROMM-RGB */
                         {ENUMERATED_REC709, 3, GPUJ2K_COLOUR_REC709, true},
                         {23, 3, GPUJ2K_COLOUR_OTHER, false}, /* YPbPr(1250/50) */
                         {ENUMERATED_ESYCC, 3, GPUJ2K_COLOUR_OTHER, true},
                         {UINT8_MAX, 0, GPUJ2K_COLOUR_OTHER, false}}; /* every other */

static size_t row_of(uint32_t enumerated) {
    size_t row = 0;
    while (row + 1 < COUNT_OF(enumerated_spaces) && enumerated_spaces[row].enumerated != enumerated)
        row++;
    return row;
}

/* A JPH file may name its colours by the code points of ITU-T H.273. Those with the primaries of
 * BT.709 and a usual curve are spaces that have an EnumCS too. */
static bool read_code_points(field_reader *fields, uint32_t *enumerated) {
    enum { BT709 = 1, BT601_625 = 5, BT601_525 = 6, SRGB_CURVE = 13, IDENTITY = 0 };
    const uint32_t primaries = get_u16(fields), curve = get_u16(fields), matrix = get_u16(fields);
    const bool is_full_range = get_u8(fields) >> 7;
    const bool is_601 = matrix == BT601_625 || matrix == BT601_525;
    *enumerated = is_601          ? (is_full_range ? ENUMERATED_SYCC : ENUMERATED_REC601)
                  : is_full_range ? ENUMERATED_SRGB
                                  : ENUMERATED_REC709;
    fields->left = 0;
    return primaries == BT709 && (curve == BT709 || curve == BT601_525 || curve == SRGB_CURVE) &&
           (is_601 || matrix == (is_full_range ? IDENTITY : BT709));
}

static specification read_specification(const gpuj2k_box *colr) {
    specification read = {.rest = {colr->data, colr->size, false}};
    const uint32_t method = get_u8(&read.rest);
    read.precedence = (int8_t)get_u8(&read.rest);
    read.approximation = get_u8(&read.rest);
    if (method == METHOD_ENUMERATED)
        read.enumerated = get_u32(&read.rest);
    if ((method == METHOD_RESTRICTED_ICC || method == METHOD_ANY_ICC) && read.rest.left)
        read.space = GPUJ2K_COLOUR_ICC;
    else if (method == METHOD_ENUMERATED ||
             (method == METHOD_CODE_POINTS && read_code_points(&read.rest, &read.enumerated)))
        read.space = enumerated_spaces[row_of(read.enumerated)].space;
    return read.rest.overrun || !read.space ? (specification){0} : read;
}

/* A poor approximation is there for readers that know no better, so it counts as not understood. */
static int32_t rank_of(const specification *candidate, bool is_ranked) {
    if (!candidate->space)
        return INT32_MIN;
    const bool is_understood = candidate->space == GPUJ2K_COLOUR_ICC ||
                               enumerated_spaces[row_of(candidate->enumerated)].is_understood;
    if (!is_ranked)
        return is_understood;
    const int32_t inexactness = candidate->approximation ? candidate->approximation : 1;
    const bool is_sound = is_understood && inexactness < APPROXIMATION_POOR;
    return (is_sound * 256 + candidate->precedence) * 256 - inexactness;
}

static uint32_t colours_in_profile(field_reader profile) {
    return icc_colour_count((icc_profile){profile.next, profile.left});
}

gpuj2k_colour_space colour_boxes_read(const box_list *file, bool are_ranked,
                                      gpuj2k_metadata *metadata) {
    specification best = {0}, profile = {0};
    header_search search = {.file = file};
    for (const gpuj2k_box *colr; (colr = header_search_next(&search, "colr"));) {
        const specification next = read_specification(colr);
        const int32_t rank = rank_of(&next, are_ranked);
        if (rank > rank_of(&best, are_ranked))
            best = next;
        if (next.space == GPUJ2K_COLOUR_ICC && rank > rank_of(&profile, are_ranked))
            profile = next;
    }
    metadata->enumerated_colour_space = best.enumerated;
    /* A profile that was not chosen is still worth keeping if it is for as many colours. */
    if (best.space == GPUJ2K_COLOUR_ICC ||
        (profile.approximation != APPROXIMATION_POOR &&
         colours_in_profile(profile.rest) == colours_in_space(best.space, metadata))) {
        metadata->icc_profile = profile.rest.next;
        metadata->icc_size = profile.rest.left;
    }
    if (best.space == GPUJ2K_COLOUR_OTHER && best.rest.left) {
        metadata->colour_parameters = best.rest.next;
        metadata->colour_parameter_bytes = (uint32_t)min_u64(best.rest.left, UINT32_MAX);
    }
    return best.space;
}

uint32_t colours_in_enumerated_space(uint32_t enumerated) {
    return enumerated_spaces[row_of(enumerated)].colours;
}

uint32_t colours_in_space(gpuj2k_colour_space space, const gpuj2k_metadata *metadata) {
    switch (space) {
    case GPUJ2K_COLOUR_UNKNOWN:
        return 0;
    case GPUJ2K_COLOUR_GREY:
        return 1;
    case GPUJ2K_COLOUR_CMYK:
        return 4;
    case GPUJ2K_COLOUR_ICC:
        return colours_in_profile((field_reader){metadata->icc_profile, metadata->icc_size, false});
    case GPUJ2K_COLOUR_OTHER:
        return colours_in_enumerated_space(metadata->enumerated_colour_space);
    default:
        return 3;
    }
}

#include "container/boxes/colour_writer.h"

#include "container/boxes/icc_writer.h"
#include "container/boxes/jp2_colour.h"

/* Standard flags of the reader requirements (T.801 table M.14). */
enum { FEATURE_PART_1 = 5, FEATURE_OPACITY = 9, FEATURE_PREMULTIPLIED = 10, FEATURE_ANY_ICC = 44 };
enum { FEATURE_PART_2 = 6, FEATURE_GML = 67 };

typedef struct {
    uint8_t enumerated;
    uint8_t feature;         /* 0 for the spaces of JP2. With parameters, the flag after it */
    uint8_t parameter_bytes; /* of EP, unless it is left out */
    bool has_primaries;
} known_space;

/* T.801 table M.25. */
static const known_space known_spaces[] = {
    {ENUMERATED_WHITE_IS_0, 47, 0, false},
    {ENUMERATED_VIDEO_YCC, 49, 0, false},
    {ENUMERATED_FULL_YCC, 50, 0, false},
    {ENUMERATED_REC601, 51, 0, false},
    {9, 52, 0, false}, /* PhotoYCC */
    {11, 54, 0, true}, /* CMY */
    {ENUMERATED_CMYK, 55, 0, true},
    {ENUMERATED_YCCK, 53, 0, false},
    {ENUMERATED_LAB, 56, 28, false},
    {ENUMERATED_BLACK_IS_0, 48, 0, false},
    {ENUMERATED_SRGB, 0, 0, true},
    {ENUMERATED_GREY, 0, 0, false},
    {ENUMERATED_SYCC, 0, 0, false},
    {19, 58, 24, false}, /* CIEJab */
    {20, 60, 0, true},   /* e-sRGB */
    {21, 61, 0, true},   /* ROMM-RGB */
    {ENUMERATED_REC709, 73, 0, false},
    {23, 74, 0, false}, /* YPbPr(1250/50) */
    {ENUMERATED_ESYCC, 71, 0, false},
};

static const known_space *find_space(uint32_t enumerated) {
    for (size_t i = 0; i < COUNT_OF(known_spaces); i++)
        if (known_spaces[i].enumerated == enumerated)
            return &known_spaces[i];
    return NULL;
}

bool starts_with_primaries(uint32_t colour_space, const gpuj2k_metadata *metadata) {
    const known_space *other = find_space(metadata->enumerated_colour_space);
    if (colour_space == GPUJ2K_COLOUR_OTHER)
        return other && other->has_primaries;
    return colour_space != GPUJ2K_COLOUR_GREY && colour_space != GPUJ2K_COLOUR_SYCC &&
           colour_space != GPUJ2K_COLOUR_REC709;
}

static icc_profile profile_of(const colour_specification *item) {
    return (icc_profile){item->data, item->size};
}

/* A profile's method follows from what it is, whatever another file called it. */
static void add(colour_plan *plan, colour_specification item) {
    if (item.method == METHOD_RESTRICTED_ICC || item.method == METHOD_ANY_ICC)
        item.method = icc_is_restricted(profile_of(&item)) ? METHOD_RESTRICTED_ICC : METHOD_ANY_ICC;
    const known_space *space =
        item.method == METHOD_ENUMERATED ? find_space(item.enumerated) : NULL;
    if (space && !space->parameter_bytes)
        item.size = 0;
    if (plan->count < MOST_COLOUR_SPECIFICATIONS)
        plan->items[plan->count++] = item;
}

static void add_profile(colour_plan *plan, const void *data, size_t size) {
    add(plan, (colour_specification){.method = METHOD_ANY_ICC, .data = data, .size = size});
}

static void add_enumerated(colour_plan *plan, uint32_t enumerated) {
    add(plan, (colour_specification){.method = METHOD_ENUMERATED, .enumerated = enumerated});
}

void colours_add_box(colour_plan *plan, const gpuj2k_box *colr, bool is_ranked) {
    field_reader fields = {colr->data, colr->size, false};
    colour_specification item = {.method = get_u8(&fields)};
    const uint8_t precedence = get_u8(&fields), approximation = get_u8(&fields);
    item.precedence = is_ranked ? precedence : 0;
    item.approximation = is_ranked ? approximation : 0;
    item.enumerated = item.method == METHOD_ENUMERATED ? get_u32(&fields) : 0;
    item.data = fields.next;
    item.size = fields.left;
    if (!fields.overrun && (item.size || item.method == METHOD_ENUMERATED))
        add(plan, item);
}

static bool add_other_space(colour_plan *plan, const gpuj2k_metadata *metadata, diagnosis *why) {
    const known_space *space = find_space(metadata->enumerated_colour_space);
    const uint32_t size = metadata->colour_parameter_bytes;
    if (size && (!metadata->colour_parameters || size > UINT16_MAX))
        return fail(why, GPUJ2K_E_ARGUMENT, "the colour parameters are NULL, or above 64 KiB");
    if (size && space && space->parameter_bytes && size != space->parameter_bytes)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "enumerated colour space %u takes %u bytes of parameters, or none",
                    space->enumerated, space->parameter_bytes);
    add(plan, (colour_specification){.method = METHOD_ENUMERATED,
                                     .enumerated = metadata->enumerated_colour_space,
                                     .data = metadata->colour_parameters,
                                     .size = size});
    return true;
}

/* A profile says all that there is to say of RGB, grey and CMYK, but not that samples are YCC. */
static bool add_stated_space(colour_plan *plan, const box_contents *contents, uint32_t opaque_count,
                             diagnosis *why) {
    const gpuj2k_metadata *metadata = contents->metadata;
    const gpuj2k_colour_space space = contents->colour_space;
    /* EnumCS 0 is bi-level, but as a field that is not set it also means a space with no name. */
    const bool is_bilevel = opaque_count == 1 && contents->size->components[0].bits == 1 &&
                            !metadata->palette && !metadata->icc_profile;
    if (space == GPUJ2K_COLOUR_OTHER && (metadata->enumerated_colour_space || is_bilevel))
        return add_other_space(plan, metadata, why);
    if (space == GPUJ2K_COLOUR_REC709)
        add_enumerated(plan, ENUMERATED_REC709);
    else if (space == GPUJ2K_COLOUR_SYCC && opaque_count >= 3)
        add_enumerated(plan, ENUMERATED_SYCC);
    else if (space == GPUJ2K_COLOUR_CMYK && !metadata->icc_profile)
        add_enumerated(plan, ENUMERATED_CMYK);
    return true;
}

static uint32_t colours_of(const colour_specification *item) {
    if (item->method != METHOD_ENUMERATED)
        return icc_colour_count(profile_of(item));
    return colours_in_enumerated_space(item->enumerated);
}

bool colours_describe(colour_plan *plan, const box_contents *contents, uint32_t opaque_count,
                      diagnosis *why) {
    const gpuj2k_metadata *metadata = contents->metadata;
    const gpuj2k_colour_space space = contents->colour_space;
    if (metadata->icc_profile ? !metadata->icc_size || metadata->icc_size > INT32_MAX
                              : space == GPUJ2K_COLOUR_ICC)
        return fail(why, GPUJ2K_E_ARGUMENT, "the ICC profile is missing, empty or above 2 GiB");
    if (!add_stated_space(plan, contents, opaque_count, why))
        return false;
    const uint32_t usual_count = space == GPUJ2K_COLOUR_GREY || opaque_count < 3 ? 1 : 3;
    if (metadata->icc_profile) {
        add_profile(plan, metadata->icc_profile, metadata->icc_size);
    } else if (space == GPUJ2K_COLOUR_CINEMA_XYZ || (!space && contents->is_cinema)) {
        write_cinema_profile(&plan->own_profile);
        if (plan->own_profile.failed)
            return fail_memory(why);
        add_profile(plan, plan->own_profile.bytes.items, plan->own_profile.bytes.count);
    } else if (!plan->count) {
        const bool is_ycc = !space && has_subsampled_chroma(contents->size);
        add_enumerated(plan, usual_count == 1 ? ENUMERATED_GREY
                             : is_ycc         ? ENUMERATED_SYCC
                                              : ENUMERATED_SRGB);
        plan->is_unknown = space == GPUJ2K_COLOUR_OTHER || (!space && opaque_count > usual_count);
        plan->colour_count = min_u32(usual_count, opaque_count);
        return true;
    }
    const uint32_t stated_count = colours_of(&plan->items[0]);
    plan->colour_count = stated_count ? stated_count : min_u32(usual_count, opaque_count);
    return plan->colour_count <= opaque_count ||
           fail(
               why, GPUJ2K_E_ARGUMENT,
               "the colour space or ICC profile has %u colours, but the image has only %u channels "
               "that are not alpha",
               plan->colour_count, opaque_count);
}

static bool suits_jp2(const colour_specification *item) {
    const known_space *space = find_space(item->enumerated);
    return item->method == METHOD_RESTRICTED_ICC ||
           (item->method == METHOD_ENUMERATED && space && !space->feature);
}

static bool suits_jph(const colour_specification *item) {
    return suits_jp2(item) || item->method == METHOD_ANY_ICC || item->method == METHOD_CODE_POINTS;
}

/* A JP2 reader passes over the methods that it does not know, and goes by the first that is left.
 */
static const colour_specification *seen_by_jp2_reader(const colour_plan *plan) {
    for (uint32_t i = 0; i < plan->count; i++)
        if (plan->items[i].method == METHOD_ENUMERATED ||
            plan->items[i].method == METHOD_RESTRICTED_ICC)
            return &plan->items[i];
    return NULL;
}

/* For readers that ignore a profile with tables: its curves and matrix, or that it is CMYK. The
 * stand-in never ranks above the profile. */
static void add_stand_in(colour_plan *plan) {
    colour_specification item = plan->items[0];
    const icc_profile profile = profile_of(&item);
    if (item.method != METHOD_ANY_ICC || seen_by_jp2_reader(plan))
        return;
    if (icc_is_cmyk(profile)) {
        item.method = METHOD_ENUMERATED;
        item.enumerated = ENUMERATED_CMYK;
        item.approximation = APPROXIMATION_POOR;
        add(plan, item);
    } else if (write_restricted_profile(&plan->own_profile, profile) && !plan->own_profile.failed) {
        item.data = plan->own_profile.bytes.items;
        item.size = plan->own_profile.bytes.count;
        item.approximation = (uint8_t)max_u32(item.approximation, APPROXIMATION_REASONABLE);
        add(plan, item);
    }
}

static int32_t rank_of(const colour_specification *item) {
    const bool is_poor = item->approximation >= APPROXIMATION_POOR;
    return (!is_poor * 256 + (int8_t)item->precedence) * 256 -
           max_i32(item->approximation, APPROXIMATION_ACCURATE);
}

static uint32_t best_of(const colour_plan *plan) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < plan->count; i++)
        best = rank_of(&plan->items[i]) > rank_of(&plan->items[best]) ? i : best;
    return best;
}

/* JP2 and JPH have no ranks, so there the best specification moves to the front. */
void colours_choose_brand(colour_plan *plan, const file_traits *traits) {
    add_stand_in(plan);
    const uint32_t best = best_of(plan);
    bool is_jp2 = !traits->is_ht && !traits->has_floats;
    for (uint32_t i = 0; i < plan->count; i++)
        is_jp2 &= suits_jp2(&plan->items[i]);
    plan->brand = traits->is_ht && suits_jph(&plan->items[best]) ? BRAND_JPH
                  : is_jp2                                       ? BRAND_JP2
                                                                 : BRAND_JPX;
    if (plan->brand == BRAND_JPX)
        return;
    const colour_plan all = *plan;
    plan->items[0] = all.items[best];
    plan->count = 1;
    for (uint32_t i = 0; i < all.count; i++)
        if (i != best && suits_jph(&all.items[i]))
            plan->items[plan->count++] = all.items[i];
}

void colours_free(colour_plan *plan) { list_free(&plan->own_profile.bytes); }

static uint32_t feature_of(const colour_specification *item) {
    const known_space *space =
        item->method == METHOD_ENUMERATED ? find_space(item->enumerated) : NULL;
    if (space)
        return space->feature + (item->size ? 1U : 0U);
    return item->method == METHOD_ANY_ICC ? FEATURE_ANY_ICC : 0;
}

/* Each bit of the masks stands for a set of features that is enough. One is for understanding the
 * file fully, one for showing it by its best colour, and one for showing it as a JP2 reader would.
 * The table has no flag for a codestream of HT blocks, and that of Part 1 would not be true. */
static void write_requirements(field_writer *out, const colour_plan *plan,
                               const file_traits *traits, bool suits_jp2_reader) {
    enum { FULLY = 0x80, BEST_COLOUR = 0x40, JP2_COLOUR = 0x20, LAST_FEATURE = 127 };
    const uint8_t shown = BEST_COLOUR | (suits_jp2_reader ? JP2_COLOUR : 0);
    uint8_t masks[LAST_FEATURE + 1] = {0};
    masks[traits->has_floats ? FEATURE_PART_2 : FEATURE_PART_1] = traits->is_ht ? 0 : FULLY | shown;
    masks[FEATURE_GML] = traits->has_gml ? FULLY : 0;
    if (traits->opacity)
        masks[traits->opacity == GPUJ2K_ALPHA_STRAIGHT ? FEATURE_OPACITY : FEATURE_PREMULTIPLIED] =
            FULLY | shown;
    for (uint32_t i = 0; i < plan->count; i++)
        masks[feature_of(&plan->items[i])] |= i != best_of(plan) ? FULLY : FULLY | BEST_COLOUR;
    uint32_t count = 0;
    for (uint32_t feature = 1; feature <= LAST_FEATURE; feature++)
        count += masks[feature] != 0;
    const size_t start = begin_box(out, "rreq");
    put_u8(out, sizeof masks[0]);
    put_u8(out, FULLY);
    put_u8(out, shown);
    put_u16(out, count);
    for (uint32_t feature = 1; feature <= LAST_FEATURE; feature++)
        if (masks[feature]) {
            put_u16(out, feature);
            put_u8(out, masks[feature]);
        }
    put_u16(out, 0); /* no vendor's features */
    end_box(out, start);
}

void write_file_type(field_writer *out, const colour_plan *plan, const file_traits *traits) {
    static const char *const brands[] = {
        [BRAND_JP2] = "jp2 ", [BRAND_JPH] = "jph ", [BRAND_JPX] = "jpx "};
    const colour_specification *seen = seen_by_jp2_reader(plan);
    const bool suits_jp2_reader = !traits->is_ht && !traits->has_floats && seen && suits_jp2(seen);
    put_bytes(out, jp2_signature, SIGNATURE_BYTES);
    const size_t start = begin_box(out, "ftyp");
    put_bytes(out, brands[plan->brand], 4);
    put_u32(out, 0);
    put_bytes(out, brands[plan->brand], 4);
    if (plan->brand == BRAND_JPX && suits_jp2_reader)
        put_bytes(out, brands[BRAND_JP2], 4);
    const bool adds_jpx = plan->brand == BRAND_JP2 && traits->has_gml;
    if (adds_jpx)
        put_bytes(out, brands[BRAND_JPX], 4);
    end_box(out, start);
    if (plan->brand == BRAND_JPX || adds_jpx)
        write_requirements(out, plan, traits, suits_jp2_reader);
}

/* Precedence and approximation are 0 in JP2 and JPH, while JPX forbids an approximation of 0. */
void write_colours(field_writer *out, const colour_plan *plan) {
    out->failed |= plan->own_profile.failed;
    for (uint32_t i = 0; i < plan->count; i++) {
        colour_specification item = plan->items[i];
        if (plan->brand != BRAND_JPX) {
            item.precedence = item.approximation = 0;
        } else if (!item.approximation) {
            item.precedence = (uint8_t)(plan->count - 1 - i);
            item.approximation = i ? APPROXIMATION_REASONABLE : APPROXIMATION_ACCURATE;
        }
        const size_t start = begin_box(out, "colr");
        put_u8(out, item.method);
        put_u8(out, item.precedence);
        put_u8(out, item.approximation);
        if (item.method == METHOD_ENUMERATED)
            put_u32(out, item.enumerated);
        put_bytes(out, item.data, item.size);
        end_box(out, start);
    }
}

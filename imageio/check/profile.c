/* A file against the options that it should have been made with. Each deviation is worded by the
 * command's option for it. */
#include "gpuj2k/cinema.h"
#include "imageio/check/check.h"
#include "imageio/jpeg2000/conventions.h"

#include <stdio.h>

/* Profiles say "about 20:1", and encoders differ in what they count and how near they get. */
#define RATIO_TOLERANCE 0.05

static const gpuj2k_view stored_view = {sizeof stored_view, .flags = GPUJ2K_RAW_COMPONENTS};

/* ---- What the image must be and have -------------------------------------------------------- */

static bool has_depth(const gpuj2k_image *image, const gpuj2k_view *view, uint32_t bits) {
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    for (uint32_t c = 0; gpuj2k_get_plane(image, view, c, &plane) == GPUJ2K_OK; c++)
        if (plane.bits != bits || sample_type_is_signed(plane.sample_type))
            return false;
    return true;
}

static bool has_xml_box(const gpuj2k_metadata *stored) {
    for (uint32_t i = 0; i < stored->box_count; i++)
        if (!stored->boxes[i].depth && box_is(&stored->boxes[i], "xml "))
            return true;
    return false;
}

void check_needs(const gpuj2k_image *image, uint32_t needs, verdict *found) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    (void)gpuj2k_get_info(image, &info);
    (void)gpuj2k_get_coding(image, &coding);
    (void)gpuj2k_get_metadata(image, &stored);
    (void)gpuj2k_get_shape(image, &(gpuj2k_view){sizeof(gpuj2k_view), .width = 1, .height = 1},
                           &shape, NULL);
    const bool is_rgb = shape.components == 3 && (shape.colour_space == GPUJ2K_COLOUR_SRGB ||
                                                  shape.colour_space == GPUJ2K_COLOUR_ICC);
    const struct {
        gpuj2k_preset_needs need;
        bool is_met;
        const char *otherwise;
    } traits[] = {
        {GPUJ2K_NEEDS_JP2, !memcmp(info.brand, "jp2 ", 4), "it is not a JP2 file"},
        {GPUJ2K_NEEDS_GREY, shape.components == 1 && !info.palette_entries,
         "it is not one grey channel"},
        {GPUJ2K_NEEDS_RGB, is_rgb && !info.palette_entries, "it is not three channels of RGB"},
        {GPUJ2K_NEEDS_8_BITS, has_depth(image, NULL, 8), "its samples are not of 8 bits"},
        {GPUJ2K_NEEDS_16_BITS, has_depth(image, NULL, 16), "its samples are not of 16 bits"},
        {GPUJ2K_NEEDS_ICC, stored.icc_size > 0, "it has no ICC profile"},
        {GPUJ2K_NEEDS_RESOLUTION, stored.capture_x > 0, "it has no capture resolution"},
        {GPUJ2K_NEEDS_XML, has_xml_box(&stored), "it has no XML box"},
        {GPUJ2K_NEEDS_COLOUR_TRANSFORM,
         info.components < 3 || !(coding.flags & GPUJ2K_NO_COLOUR_TRANSFORM),
         "it has no colour transform"}};
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (needs & traits[i].need && !traits[i].is_met)
            note_deviation(found, "%s", traits[i].otherwise);
}

/* ---- Coding --------------------------------------------------------------------------------- */

static void compare_number(verdict *found, const char *name, uint32_t own, uint32_t wanted) {
    if (own != wanted)
        note_deviation(found, "%s: %u, not %u", name, own, wanted);
}

static void compare_size(verdict *found, const char *name, uint32_t width, uint32_t height,
                         uint32_t wanted_width, uint32_t wanted_height) {
    if (width != wanted_width || height != wanted_height)
        note_deviation(found, "%s: %ux%u, not %ux%u", name, width, height, wanted_width,
                       wanted_height);
}

static void compare_word(verdict *found, const char *name, const char *const *words, uint32_t own,
                         uint32_t wanted) {
    if (own != wanted)
        note_deviation(found, "%s: %s, not %s", name, words[own], words[wanted]);
}

/* `names` has one for each bit, up to a NULL. */
static void compare_bits(verdict *found, const char *const *names, uint32_t own, uint32_t wanted,
                         uint32_t unwanted) {
    for (uint32_t bit = 1; *names; names++, bit <<= 1)
        if (bit & (own & bit ? unwanted : wanted))
            note_deviation(found, "%s: %s", *names, own & bit ? "yes, not no" : "no, not yes");
}

static void compare_precincts(const gpuj2k_component_coding *own, const gpuj2k_coding *wanted,
                              verdict *found) {
    enum { NO_PRECINCTS = 32768 };
    for (uint32_t r = 0; r < own->resolutions; r++) {
        const uint32_t count = wanted->precinct_count, i = r < count ? r : count - 1;
        const uint32_t width = count ? wanted->precinct_widths[i] : NO_PRECINCTS;
        const uint32_t height = count ? wanted->precinct_heights[i] : NO_PRECINCTS;
        if (own->precinct_widths[r] == width && own->precinct_heights[r] == height)
            continue;
        char sizes[2][24] = {"none", "none"};
        if (own->precinct_widths[r] != NO_PRECINCTS || own->precinct_heights[r] != NO_PRECINCTS)
            (void)snprintf(sizes[0], sizeof sizes[0], "%ux%u", own->precinct_widths[r],
                           own->precinct_heights[r]);
        if (count)
            (void)snprintf(sizes[1], sizeof sizes[1], "%ux%u", width, height);
        note_deviation(found, "precincts: %s, not %s, at reduction %u", sizes[0], sizes[1], r);
        return;
    }
}

static void compare_component(const gpuj2k_component_coding *own, uint32_t index,
                              const file_profile *profile, verdict *found) {
    static const char *const wavelets[] = {"none", "5/3", "9/7"};
    static const char *const styles[] = {"bypass", "reset",  "termall", "causal",
                                         "pterm",  "segsym", NULL};
    const gpuj2k_coding *wanted = &profile->coding;
    if (wanted->wavelet)
        compare_word(found, "wavelet", wavelets, own->wavelet, wanted->wavelet);
    if (wanted->resolutions)
        compare_number(found, "levels", own->resolutions - 1, wanted->resolutions - 1);
    if (wanted->guard_bits)
        compare_number(found, "guard bits", own->guard_bits, wanted->guard_bits);
    if (wanted->block_width)
        compare_size(found, "block", own->block_width, own->block_height, wanted->block_width,
                     wanted->block_height);
    if (profile->stated & STATES_BLOCK_STYLE)
        compare_bits(found, styles, own->block_style, wanted->block_style, ~wanted->block_style);
    if (profile->stated & STATES_PRECINCTS)
        compare_precincts(own, wanted, found);
    if (profile->stated & STATES_NO_OTHER_CODING)
        compare_number(found, "raised bit-planes (RGN)", own->raised_planes,
                       index == wanted->raised_component ? wanted->raised_planes : 0);
}

/* Some encoders state a tile that is larger than the image as the image's size. */
static void compare_tiles(const gpuj2k_coding *own, const gpuj2k_info *info,
                          const gpuj2k_coding *wanted, verdict *found) {
    if (!wanted->tile_width) {
        compare_number(found, "tiles", info->tiles_across * info->tiles_down, 1);
        return;
    }
    const bool is_one_across = info->tiles_across == 1 && info->width <= wanted->tile_width;
    const bool is_one_down = info->tiles_down == 1 && info->height <= wanted->tile_height;
    if (!(is_one_across || own->tile_width == wanted->tile_width) ||
        !(is_one_down || own->tile_height == wanted->tile_height))
        compare_size(found, "tile", own->tile_width, own->tile_height, wanted->tile_width,
                     wanted->tile_height);
}

static void compare_organisation(const gpuj2k_image *image, const gpuj2k_info *info,
                                 const file_profile *profile, verdict *found) {
    static const char *const orders[] = {"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"};
    static const char *const parts[] = {"none", "R", "L", "C"};
    static const char *const flags[] = {"HTJ2K", "boxes", "", "SOP", "EPH", "PLT", "TLM", NULL};
    const gpuj2k_coding *wanted = &profile->coding;
    gpuj2k_coding own = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_coding(image, &own);
    if (wanted->layers)
        compare_number(found, "layers", own.layers, wanted->layers);
    if (profile->stated & STATES_ORDER)
        compare_word(found, "order", orders, own.order, wanted->order);
    if (profile->stated & STATES_TILES)
        compare_tiles(&own, info, wanted, found);
    /* Where there is one layer, resolution or component, a part for each is one part. */
    const uint32_t counts[] = {0, own.resolutions, own.layers, info->components};
    if (profile->stated & STATES_TILE_PARTS || wanted->tile_parts)
        compare_word(found, "tile-parts", parts, own.tile_parts,
                     counts[wanted->tile_parts] == 1 && !own.tile_parts ? 0 : wanted->tile_parts);
    const uint32_t no_transform = GPUJ2K_NO_COLOUR_TRANSFORM;
    compare_bits(found, flags, own.flags, wanted->flags & ~no_transform,
                 profile->unwanted_flags & ~wanted->flags);
    if (wanted->flags & ~own.flags & no_transform)
        note_deviation(found, "it has a colour transform");
    if (profile->stated & STATES_NO_OTHER_CODING && found->has_coding_in_tiles)
        note_deviation(found, "a tile has coding parameters of its own");
}

/* ---- Size, loss and the rest ---------------------------------------------------------------- */

static void compare_cap(verdict *found, const char *what, uint64_t size, uint64_t cap) {
    if (cap && size > cap)
        note_deviation(found, "%s has %ju bytes, over the cap of %ju", what, (uintmax_t)size,
                       (uintmax_t)cap);
}

static void compare_ratio(const gpuj2k_image *image, double wanted, verdict *found) {
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    double bits = 0;
    for (uint32_t c = 0; gpuj2k_get_plane(image, &stored_view, c, &plane) == GPUJ2K_OK; c++)
        bits += (double)plane.width * plane.height * plane.bits;
    const double ratio = bits / 8 / (double)found->codestream_bytes;
    if (ratio * (1 + RATIO_TOLERANCE) < wanted)
        note_deviation(found, "ratio: %.3g, not %g", ratio, wanted);
}

static void compare_cinema(const gpuj2k_image *image, const gpuj2k_info *info,
                           const gpuj2k_coding *wanted, verdict *found) {
    const uint32_t is_4k = wanted->profile == GPUJ2K_PROFILE_CINEMA_4K;
    const uint32_t width = 2048U << is_4k, height = 1080U << is_4k;
    compare_number(found, "Rsiz", info->capabilities, wanted->profile);
    if (info->components != CINEMA_COMPONENTS || !has_depth(image, &stored_view, 12) ||
        info->width > width || info->height > height)
        note_deviation(found, "it is not three unsigned 12-bit components of at most %ux%u", width,
                       height);
    for (size_t c = 0; c < CINEMA_COMPONENTS; c++)
        compare_cap(found, "a component", found->component_bytes[c], wanted->component_bytes);
}

/* A level that is not stated is the file's own to choose, but must hold it. */
static void compare_imf(const gpuj2k_image *image, const gpuj2k_info *info,
                        const file_profile *wanted, verdict *found) {
    const uint32_t own = info->capabilities, profile = wanted->coding.profile;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (GPUJ2K_IMF_PROFILE(own) != GPUJ2K_IMF_PROFILE(profile)) {
        note_deviation(found, "Rsiz: 0x%04X, not 0x%04X with its levels", own,
                       GPUJ2K_IMF_PROFILE(profile));
        return;
    }
    if (GPUJ2K_IMF_MAIN_LEVEL(profile))
        compare_number(found, "main level", GPUJ2K_IMF_MAIN_LEVEL(own),
                       GPUJ2K_IMF_MAIN_LEVEL(profile));
    if (GPUJ2K_IMF_SUB_LEVEL(profile))
        compare_number(found, "sub level", GPUJ2K_IMF_SUB_LEVEL(own),
                       GPUJ2K_IMF_SUB_LEVEL(profile));
    if (gpuj2k_check_imf(image, wanted->frame_rate, &report) != GPUJ2K_OK)
        note_deviation(found, "%s", report.message);
    if (found->has_packets_changed_in_tiles)
        note_deviation(found, "a tile-part has packed packet headers or a change of progression");
}

static bool has_comment(const gpuj2k_image *image, const char *text) {
    gpuj2k_comment comment = GPUJ2K_INIT(gpuj2k_comment);
    for (uint32_t i = 0; gpuj2k_get_comment(image, i, &comment) == GPUJ2K_OK; i++)
        if (comment.size == strlen(text) && !memcmp(comment.data, text, comment.size))
            return true;
    return false;
}

static bool is_lossless(const gpuj2k_image *image) {
    gpuj2k_inspection inspection = GPUJ2K_INIT(gpuj2k_inspection);
    (void)gpuj2k_inspect(image, GPUJ2K_INSPECT_PACKETS, &inspection, NULL);
    return inspection.lossless;
}

void check_profile(const coded_file *coded, const file_profile *wanted, verdict *found) {
    const gpuj2k_image *image = coded->image;
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_component_coding own = GPUJ2K_INIT(gpuj2k_component_coding);
    (void)gpuj2k_get_info(image, &info);
    check_needs(image, wanted->needs, found);
    for (uint32_t c = 0; gpuj2k_get_component_coding(image, c, &own) == GPUJ2K_OK; c++) {
        gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
        (void)gpuj2k_get_plane(image, &stored_view, c, &plane);
        if (c && plane.bits == 1) /* a mask, which is exact in a lossy file too */
            own.wavelet = wanted->coding.wavelet;
        compare_component(&own, c, wanted, found);
    }
    compare_organisation(image, &info, wanted, found);
    compare_cap(found, "it", coded->file.size, wanted->coding.target_bytes);
    if (wanted->ratio > 1)
        compare_ratio(image, wanted->ratio, found);
    if (GPUJ2K_IS_IMF(wanted->coding.profile))
        compare_imf(image, &info, wanted, found);
    else if (wanted->coding.profile)
        compare_cinema(image, &info, &wanted->coding, found);
    if (wanted->coding.comment && !has_comment(image, wanted->coding.comment))
        note_deviation(found, "it lacks the comment \"%.200s\"", wanted->coding.comment);
    if (wanted->stated & STATES_LOSSLESS && !is_lossless(image))
        note_deviation(found, "it is not lossless");
}

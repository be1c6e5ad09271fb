/* The calls of gpuj2k/presets.h. docs/command.md and docs/archives.md say where each preset comes
 * from. */
#include "gpuj2k/presets.h"

#include "base/checked.h"
#include "base/sized.h"
#include "container/codestream/imf.h"
#include "pixel/layout.h"

#include <string.h>

enum { USUAL_LEVELS = 5, CINEMA_FRAME_RATE = 24, CINEMA_PRECINCT = 256 };
/* The DCI profiles allow 250 Mbit/s in all and 200 for a component, but no more than at 24 fps. */
enum { CINEMA_BYTE_RATE = 250000000 / 8, COMPONENT_BYTE_RATE = 200000000 / 8 };

typedef struct {
    gpuj2k_preset about;
    gpuj2k_coding options;
    uint32_t max_frame_rate;
    uint32_t thumbnail_side; /* adds levels until the lowest resolution is this small */
    bool is_lossless_syntax;
} preset_entry;

#define FRAME_OPTIONS                                                                              \
    .flags = GPUJ2K_TLM, .block_width = 32, .block_height = 32, .order = GPUJ2K_CPRL,              \
    .tile_parts = GPUJ2K_PARTS_BY_COMPONENT
#define CINEMA_OPTIONS FRAME_OPTIONS, .wavelet = GPUJ2K_WAVELET_97
#define CINEMA_RULES                                                                               \
    "Precincts are 256x256, and 128x128 at the lowest resolution. A frame is capped at 1302083\n"  \
    "bytes and a component at 1041666, or less in proportion above 24 frames a second.\n"          \
    "The image has three unsigned components of 12 bits.\n"

#define IMF_RULES                                                                                  \
    "It needs a frame rate, from which its main level follows. A sub level caps each frame: by\n"  \
    "default the highest that the main level allows, or none in a reversible profile. The image "  \
    "has\n"                                                                                        \
    "up to three unsigned components of 8 to 16 bits, as 4:4:4 or 4:2:2, and at most "
#define IMF_PRESET(short_name, what, rules_text, own_wavelet, number)                              \
    {                                                                                              \
        {.flags = GPUJ2K_PRESET_USUALLY_BARE,                                                      \
         .name = (short_name),                                                                     \
         .purpose = (what),                                                                        \
         .rules = (rules_text)},                                                                   \
            .options = {FRAME_OPTIONS, .wavelet = (own_wavelet), .profile = (number)},             \
            .max_frame_rate = MOST_IMF_FRAME_RATE                                                  \
    }
enum { MOST_IMF_FRAME_RATE = 1000 }; /* only a guard: its levels are what limits the rate */

/* The specification gives bits for each pixel, which has eight. */
static const double NDNP_RATIOS[] = {8 / 0.015625, 8 / 0.01858, 8 / 0.0221, 8 / 0.025,  8 / 0.03125,
                                     8 / 0.03716,  8 / 0.04419, 8 / 0.05,   8 / 0.0625, 8 / 0.07,
                                     8 / 0.088,    8 / 0.1,     8 / 0.125,  8 / 0.15,   8 / 0.18,
                                     8 / 0.21,     8 / 0.25,    8 / 0.3,    8 / 0.35,   8 / 0.4,
                                     8 / 0.5,      8 / 0.6,     8 / 0.7,    8 / 0.84,   8};
static const double BL_RATIOS[] = {320, 160, 80, 40, 20, 11.25, 7, 4.6, 3.4, 2.75, 2.4, 1};
static const double KB_RATIOS[] = {2560, 1280, 640, 320, 160, 80, 40, 20, 10, 5, 1};
enum { NDNP_LAYERS = COUNT_OF(NDNP_RATIOS), BL_LAYERS = COUNT_OF(BL_RATIOS) };
enum { KB_MASTER_LAYERS = COUNT_OF(KB_RATIOS), KB_ACCESS_LAYERS = 8 };

#define LIBRARY_PRECINCTS                                                                          \
    .precinct_count = 3, .precinct_widths = {256, 256, 128}, .precinct_heights = {256, 256, 128}
#define KB_OPTIONS                                                                                 \
    .flags = GPUJ2K_SOP | GPUJ2K_EPH, .resolutions = 6, .block_width = 64, .block_height = 64,     \
    .block_style = GPUJ2K_SEGMENT_SYMBOLS, .tile_width = 1024, .tile_height = 1024,                \
    .order = GPUJ2K_RPCL, LIBRARY_PRECINCTS
enum {
    KB_NEEDS = GPUJ2K_NEEDS_JP2 | GPUJ2K_NEEDS_RESOLUTION | GPUJ2K_NEEDS_XML |
               GPUJ2K_NEEDS_COLOUR_TRANSFORM
};

static const preset_entry PRESETS[] = {
    {{.name = "archive", .purpose = "lossless preservation masters", .rules = ""},
     .options = {.flags = GPUJ2K_SOP | GPUJ2K_EPH | GPUJ2K_PLT,
                 .block_style = GPUJ2K_SEGMENT_SYMBOLS,
                 .tile_width = 1024,
                 .tile_height = 1024,
                 .order = GPUJ2K_RPCL,
                 .layers = 6,
                 LIBRARY_PRECINCTS}},
    {{.flags = GPUJ2K_PRESET_FOR_MAPS,
      .name = "geo",
      .purpose = "lossless scenes with fast regions",
      .rules = ""},
     .options = {.flags = GPUJ2K_TLM | GPUJ2K_PLT,
                 .tile_width = 1024,
                 .tile_height = 1024,
                 .order = GPUJ2K_RPCL,
                 .precinct_count = 1,
                 .precinct_widths = {256},
                 .precinct_heights = {256}}},
    {{.flags = GPUJ2K_PRESET_USUALLY_BARE | GPUJ2K_PRESET_ALWAYS_BARE,
      .name = "dicom-ht",
      .purpose = "DICOM's HTJ2K Lossless RPCL transfer syntax, 1.2.840.10008.1.2.4.202",
      .rules = "A bare, lossless codestream with 5 levels, or as many as bring the image down to "
               "64x64."},
     .options = {.flags = GPUJ2K_HT | GPUJ2K_TLM,
                 .order = GPUJ2K_RPCL,
                 .tile_parts = GPUJ2K_PARTS_BY_RESOLUTION},
     .thumbnail_side = 64,
     .is_lossless_syntax = true},
    {{.flags = GPUJ2K_PRESET_USUALLY_BARE,
      .name = "cinema2k",
      .purpose = "the DCI 2K profile",
      .rules = CINEMA_RULES "It has at most 2048x1080 pixels, at up to 60 frames a second."},
     .options = {CINEMA_OPTIONS, .resolutions = 6, .guard_bits = 1,
                 .profile = GPUJ2K_PROFILE_CINEMA_2K},
     .max_frame_rate = 60},
    {{.flags = GPUJ2K_PRESET_USUALLY_BARE,
      .name = "cinema4k",
      .purpose = "the DCI 4K profile, with its 2K image first",
      .rules = CINEMA_RULES "It has at most 4096x2160 pixels, at up to 30 frames a second."},
     .options = {CINEMA_OPTIONS, .resolutions = 7, .guard_bits = 2,
                 .profile = GPUJ2K_PROFILE_CINEMA_4K},
     .max_frame_rate = 30},
    {{.name = "ndnp",
      .purpose = "the National Digital Newspaper Program of the Library of Congress",
      .rules = "",
      .ratios = NDNP_RATIOS,
      .ratio_count = NDNP_LAYERS,
      .needs = GPUJ2K_NEEDS_JP2 | GPUJ2K_NEEDS_GREY | GPUJ2K_NEEDS_8_BITS | GPUJ2K_NEEDS_XML},
     .options = {.wavelet = GPUJ2K_WAVELET_97,
                 .resolutions = 7,
                 .block_width = 64,
                 .block_height = 64,
                 .block_style = GPUJ2K_BYPASS,
                 .tile_width = 1024,
                 .tile_height = 1024,
                 .order = GPUJ2K_RLCP,
                 .layers = NDNP_LAYERS}},
    {{.name = "bl",
      .purpose = "the British Library's profile",
      .rules = "",
      .ratios = BL_RATIOS,
      .ratio_count = BL_LAYERS,
      .needs = GPUJ2K_NEEDS_JP2},
     .options = {.wavelet = GPUJ2K_WAVELET_97,
                 .resolutions = 7,
                 .block_width = 64,
                 .block_height = 64,
                 .block_style = GPUJ2K_BYPASS,
                 .order = GPUJ2K_RPCL,
                 .layers = BL_LAYERS,
                 LIBRARY_PRECINCTS}},
    {{.name = "kb-master",
      .purpose = "lossless masters for the National Library of the Netherlands",
      .rules = "",
      .ratios = KB_RATIOS,
      .ratio_count = KB_MASTER_LAYERS,
      .needs = KB_NEEDS},
     .options = {KB_OPTIONS, .wavelet = GPUJ2K_WAVELET_53, .layers = KB_MASTER_LAYERS}},
    {{.name = "kb-access",
      .purpose = "access copies for the National Library of the Netherlands",
      .rules = "",
      .ratios = KB_RATIOS,
      .ratio_count = KB_ACCESS_LAYERS,
      .needs = KB_NEEDS},
     .options = {KB_OPTIONS, .wavelet = GPUJ2K_WAVELET_97, .layers = KB_ACCESS_LAYERS}},
    IMF_PRESET("imf2k", "the Interoperable Master Format's lossy 2K profile",
               IMF_RULES "2048x1556.", GPUJ2K_WAVELET_97, GPUJ2K_PROFILE_IMF_2K),
    IMF_PRESET("imf4k", "IMF's lossy 4K profile", "As imf2k, up to 4096x3112.", GPUJ2K_WAVELET_97,
               GPUJ2K_PROFILE_IMF_4K),
    IMF_PRESET("imf8k", "IMF's lossy 8K profile", "As imf2k, up to 8192x6224.", GPUJ2K_WAVELET_97,
               GPUJ2K_PROFILE_IMF_8K),
    IMF_PRESET("imf2k-r", "IMF's reversible 2K profile", "As imf2k, and it allows tiles of 1024.",
               GPUJ2K_WAVELET_53, GPUJ2K_PROFILE_IMF_2K_REVERSIBLE),
    IMF_PRESET("imf4k-r", "IMF's reversible 4K profile",
               "As imf4k, and it allows tiles of 1024 or 2048.", GPUJ2K_WAVELET_53,
               GPUJ2K_PROFILE_IMF_4K_REVERSIBLE),
    IMF_PRESET("imf8k-r", "IMF's reversible 8K profile",
               "As imf8k, and it allows tiles of 1024, 2048 or 4096.", GPUJ2K_WAVELET_53,
               GPUJ2K_PROFILE_IMF_8K_REVERSIBLE)};
enum { PRESET_COUNT = sizeof PRESETS / sizeof *PRESETS };

static const preset_entry *find_preset(const char *name, diagnosis *why) {
    for (uint32_t i = 0; name && i < PRESET_COUNT; i++)
        if (!strcmp(PRESETS[i].about.name, name))
            return &PRESETS[i];
    record_error(why, GPUJ2K_E_ARGUMENT, "there is no preset \"%.100s\"", name ? name : "");
    return NULL;
}

static bool read_coding(gpuj2k_coding *ours, const gpuj2k_coding *theirs, diagnosis *why) {
    return theirs ? sized_read(ours, sizeof *ours, theirs, "gpuj2k_coding", why)
                  : fail(why, GPUJ2K_E_ARGUMENT, "a preset needs a gpuj2k_coding");
}

static void set_cinema_precincts(gpuj2k_coding *coding, uint32_t resolutions) {
    coding->precinct_count = min_u32(resolutions, GPUJ2K_MAX_RESOLUTIONS);
    for (uint32_t i = 0; i < coding->precinct_count; i++)
        coding->precinct_widths[i] = coding->precinct_heights[i] =
            i + 1 < resolutions ? CINEMA_PRECINCT : CINEMA_PRECINCT / 2;
}

static void set_if_stated(uint32_t *option, uint32_t value) { *option = value ? value : *option; }

static void set_options(gpuj2k_coding *coding, const gpuj2k_coding *stated) {
    coding->flags |= stated->flags;
    set_if_stated(&coding->wavelet, stated->wavelet);
    set_if_stated(&coding->resolutions, stated->resolutions);
    set_if_stated(&coding->guard_bits, stated->guard_bits);
    set_if_stated(&coding->block_width, stated->block_width);
    set_if_stated(&coding->block_height, stated->block_height);
    set_if_stated(&coding->block_style, stated->block_style);
    set_if_stated(&coding->tile_width, stated->tile_width);
    set_if_stated(&coding->tile_height, stated->tile_height);
    set_if_stated(&coding->order, stated->order);
    set_if_stated(&coding->tile_parts, stated->tile_parts);
    set_if_stated(&coding->profile, stated->profile);
    set_if_stated(&coding->layers, stated->layers);
    set_if_stated(&coding->precinct_count, stated->precinct_count);
    for (uint32_t i = 0; i < stated->precinct_count; i++) {
        coding->precinct_widths[i] = stated->precinct_widths[i];
        coding->precinct_heights[i] = stated->precinct_heights[i];
    }
    if (is_cinema_profile(stated->profile))
        set_cinema_precincts(coding, stated->resolutions);
}

static bool adds_loss(const gpuj2k_coding *coding) {
    const uint32_t last = max_u32(coding->layers, 1) - 1;
    return coding->wavelet == GPUJ2K_WAVELET_97 || coding->quality || coding->max_error ||
           coding->profile || coding->target_bytes || coding->component_bytes ||
           (coding->layer_bytes && coding->layer_bytes[last]) ||
           (coding->layer_psnr && coding->layer_psnr[last] != 0);
}

static bool check_rules(const preset_entry *chosen, double frame_rate, const gpuj2k_coding *coding,
                        diagnosis *why) {
    const char *name = chosen->about.name;
    const uint32_t syntax_flags = GPUJ2K_HT | GPUJ2K_TLM;
    if (frame_rate != 0 && !chosen->max_frame_rate)
        return fail(why, GPUJ2K_E_ARGUMENT, "a frame rate needs a cinema or IMF preset, not %s",
                    name);
    if (!(frame_rate >= 0 && frame_rate <= chosen->max_frame_rate))
        return fail(why, GPUJ2K_E_ARGUMENT, "%s allows at most %u frames a second", name,
                    chosen->max_frame_rate);
    if ((chosen->about.flags & GPUJ2K_PRESET_ALWAYS_BARE) && (coding->flags & GPUJ2K_BOXED))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "the %s preset makes a bare codestream, as in a .jhc or .j2c file", name);
    const char *fault = GPUJ2K_IS_IMF(coding->profile) ? imf_levels_fault(coding->profile) : NULL;
    if (fault)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s needs %s", imf_name(coding->profile), fault);
    if (!chosen->is_lossless_syntax)
        return true;
    if (adds_loss(coding))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "the %s preset is for a lossless transfer syntax; for a lossy one, ask for "
                    "HTJ2K in its place",
                    name);
    return (coding->order == GPUJ2K_RPCL && (coding->flags & syntax_flags) == syntax_flags) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "the transfer syntax of the %s preset needs HTJ2K, RPCL and TLM", name);
}

static bool has_own_precincts(const gpuj2k_coding *coding, const preset_entry *chosen) {
    gpuj2k_coding usual = {0};
    set_cinema_precincts(&usual, chosen->options.resolutions);
    const size_t bytes = usual.precinct_count * sizeof *usual.precinct_widths;
    return coding->precinct_count != usual.precinct_count ||
           memcmp(coding->precinct_widths, usual.precinct_widths, bytes) != 0 ||
           memcmp(coding->precinct_heights, usual.precinct_heights, bytes) != 0;
}

static void fit_cinema(gpuj2k_coding *coding, const preset_entry *chosen, double frame_rate) {
    const double rate = frame_rate > CINEMA_FRAME_RATE ? frame_rate : CINEMA_FRAME_RATE;
    const uint64_t frame_bytes = (uint64_t)(CINEMA_BYTE_RATE / rate);
    if (!coding->target_bytes || coding->target_bytes > frame_bytes)
        coding->target_bytes = frame_bytes;
    coding->component_bytes = (uint64_t)(COMPONENT_BYTE_RATE / rate);
    if (!has_own_precincts(coding, chosen))
        set_cinema_precincts(coding, coding->resolutions);
}

static bool count_samples(const gpuj2k_pixels *image, uint64_t *samples, diagnosis *why) {
    const rect area = {0, 0, image->width, image->height};
    *samples = 0;
    for (uint32_t c = 0; c < min_u32(image->components, MAX_COMPONENTS); c++) {
        gpuj2k_plane plane;
        if (!pixels_plane(image, c, &plane, why))
            return false;
        *samples =
            checked_add(*samples, rect_area(rect_subsample(area, max_u32(plane.x_subsampling, 1),
                                                           max_u32(plane.y_subsampling, 1))));
    }
    return true;
}

/* No rate is assumed, since the levels that a file claims would be false at a higher one. */
static bool fit_imf(gpuj2k_coding *coding, double frame_rate, const gpuj2k_pixels *image,
                    diagnosis *why) {
    uint64_t samples;
    if (frame_rate < 1)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s needs a frame rate", imf_name(coding->profile));
    if (!count_samples(image, &samples, why))
        return false;
    coding->profile = imf_choose_levels(coding->profile, samples, coding->target_bytes, frame_rate);
    const uint64_t cap = imf_frame_bytes(coding->profile, frame_rate);
    if (cap && (!coding->target_bytes || coding->target_bytes > cap))
        coding->target_bytes = cap;
    if (!coding->resolutions)
        coding->resolutions =
            1 + imf_most_levels(coding->profile,
                                coding->tile_width ? coding->tile_width : image->width);
    if (!coding->precinct_count)
        set_cinema_precincts(coding, coding->resolutions);
    return imf_holds_samples(coding->profile, samples, frame_rate, why);
}

static uint32_t levels_for_thumbnail(const gpuj2k_pixels *image, uint32_t side) {
    const uint32_t last = max_u32(max_u32(image->width, image->height), 1) - 1;
    uint32_t levels = USUAL_LEVELS;
    while (last >> levels >= side)
        levels++;
    return levels;
}

static bool fit_image(gpuj2k_coding *coding, const preset_entry *chosen, double frame_rate,
                      const gpuj2k_pixels *image, diagnosis *why) {
    if (chosen->thumbnail_side && !coding->resolutions)
        coding->resolutions = levels_for_thumbnail(image, chosen->thumbnail_side) + 1;
    if (is_cinema_profile(chosen->options.profile))
        fit_cinema(coding, chosen, frame_rate);
    return !GPUJ2K_IS_IMF(chosen->options.profile) || !GPUJ2K_IS_IMF(coding->profile) ||
           fit_imf(coding, frame_rate, image, why);
}

/* OpenJPH cannot read HT layers, so only the caller asks for them. */
static bool suits_coder(const preset_entry *chosen, const gpuj2k_coding *coding, diagnosis *why) {
    return !(coding->flags & GPUJ2K_HT) || chosen->options.layers <= 1 ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "the %s preset has quality layers, which HTJ2K gets only on request: set "
                "GPUJ2K_HT and the layers after the preset",
                chosen->about.name);
}

gpuj2k_status gpuj2k_get_preset(uint32_t index, gpuj2k_preset *preset) {
    return index < PRESET_COUNT && sized_write(preset, &PRESETS[index].about, sizeof *preset)
               ? GPUJ2K_OK
               : GPUJ2K_E_ARGUMENT;
}

gpuj2k_status gpuj2k_preset_apply(const char *name, gpuj2k_coding *coding, gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_coding ours;
    const preset_entry *chosen = find_preset(name, &why);
    if (chosen && read_coding(&ours, coding, &why) && suits_coder(chosen, &ours, &why)) {
        set_options(&ours, &chosen->options);
        (void)sized_write(coding, &ours, sizeof ours);
    }
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

gpuj2k_status gpuj2k_preset_fit(const char *name, double frame_rate, const gpuj2k_pixels *image,
                                gpuj2k_coding *coding, gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_coding ours;
    gpuj2k_pixels shape;
    const preset_entry *chosen = find_preset(name, &why);
    if (chosen && read_coding(&ours, coding, &why) &&
        check_rules(chosen, frame_rate, &ours, &why) && image &&
        sized_read(&shape, sizeof shape, image, "gpuj2k_pixels", &why) &&
        fit_image(&ours, chosen, frame_rate, &shape, &why))
        (void)sized_write(coding, &ours, sizeof ours);
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

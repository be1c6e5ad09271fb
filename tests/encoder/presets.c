#include "gpuj2k/presets.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static const gpuj2k_pixels FRAME = {.struct_size = sizeof FRAME, .width = 4000, .height = 2000};

static gpuj2k_coding coding_of(const char *name) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    cr_assert_eq(gpuj2k_preset_apply(name, &coding, NULL), GPUJ2K_OK);
    return coding;
}

static void assert_refused(const char *name, double frame_rate, gpuj2k_coding coding,
                           const char *cause) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_preset_fit(name, frame_rate, NULL, &coding, &report), GPUJ2K_E_ARGUMENT);
    cr_assert(strstr(report.message, cause), "%s", report.message);
}

Test(presets, each_listed_one_meets_its_own_rules) {
    gpuj2k_preset about = GPUJ2K_INIT(gpuj2k_preset);
    uint32_t count = 0;
    for (; gpuj2k_get_preset(count, &about) == GPUJ2K_OK; count++) {
        gpuj2k_coding coding = coding_of(about.name);
        cr_assert_eq(gpuj2k_preset_fit(about.name, coding.profile ? 24 : 0, &FRAME, &coding, NULL),
                     GPUJ2K_OK);
    }
    cr_assert_geq(count, 5);
}

Test(presets, other_options_are_left_alone) {
    gpuj2k_coding coding = {.struct_size = sizeof coding, .flags = GPUJ2K_BOXED, .resolutions = 3};
    cr_assert_eq(gpuj2k_preset_apply("geo", &coding, NULL), GPUJ2K_OK);
    cr_assert_eq(coding.flags, GPUJ2K_BOXED | GPUJ2K_TLM | GPUJ2K_PLT);
    cr_assert(coding.resolutions == 3 && coding.tile_width == 1024);
}

Test(presets, cinema_follows_the_frame_rate_and_the_levels) {
    gpuj2k_coding coding = coding_of("cinema2k");
    coding.resolutions = 3;
    cr_assert_eq(gpuj2k_preset_fit("cinema2k", 48, &FRAME, &coding, NULL), GPUJ2K_OK);
    cr_assert(coding.target_bytes == 651041 && coding.component_bytes == 520833);
    cr_assert_eq(coding.precinct_count, 3);
    cr_assert(coding.precinct_widths[1] == 256 && coding.precinct_widths[2] == 128);
}

Test(presets, imf_needs_a_rate_and_takes_its_levels_from_it) {
    const gpuj2k_pixels uhd = {sizeof uhd, .width = 3840, .height = 2160, .components = 3};
    gpuj2k_coding coding = coding_of("imf4k");
    cr_assert_eq(gpuj2k_preset_fit("imf4k", 0, &uhd, &coding, NULL), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_preset_fit("imf4k", 24, &uhd, &coding, NULL), GPUJ2K_OK);
    cr_assert_eq(coding.profile, GPUJ2K_PROFILE_IMF_4K + 16 * 4 + 6);
    cr_assert(coding.target_bytes == 8333333 && coding.resolutions == 7);
}

Test(presets, dicom_reaches_a_thumbnail) {
    gpuj2k_coding coding = coding_of("dicom-ht");
    cr_assert_eq(gpuj2k_preset_fit("dicom-ht", 0, &FRAME, &coding, NULL), GPUJ2K_OK);
    cr_assert_eq(coding.resolutions, 7);
}

Test(presets, broken_rules_are_named) {
    const double psnr = 40;
    gpuj2k_coding lossy = coding_of("dicom-ht"), boxed = lossy;
    lossy.layer_psnr = &psnr;
    boxed.flags |= GPUJ2K_BOXED;
    assert_refused("dicom-ht", 0, lossy, "lossless");
    assert_refused("dicom-ht", 0, boxed, "bare");
    assert_refused("geo", 24, coding_of("geo"), "cinema");
    assert_refused("cinema4k", 48, coding_of("cinema4k"), "at most 30");
    assert_refused("cinema4k", NAN, coding_of("cinema4k"), "at most 30");
    assert_refused("web", 0, coding_of("geo"), "no preset \"web\"");
    cr_assert_eq(gpuj2k_preset_apply("geo", NULL, NULL), GPUJ2K_E_ARGUMENT);
}

#include "imageio/metadata/icc.h"
#include "gpuj2k/cinema.h"
#include "imageio/metadata/exif.h"

#include <endian.h>
#include <lcms2.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = 128,
    SPACE_OFFSET = 16,
    DATE_OFFSET = 24,
    CURVE_ENTRIES = 4096
}; /* ICC.1:2022, 7.2 */

const chromaticities srgb_chromaticities = {{0.3127, 0.329},
                                            {{0.64, 0.33}, {0.3, 0.6}, {0.15, 0.06}}};

static cmsToneCurve *build_curve(const transfer_curve *curve, size_t colour) {
    static const double srgb[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    uint16_t table[CURVE_ENTRIES]; /* lcms2 cannot read back a table of 65536 entries */
    const uint32_t entries = curve->entries < CURVE_ENTRIES ? curve->entries : CURVE_ENTRIES;
    for (uint32_t i = 0; i < entries; i++)
        table[i] = curve->tables[colour][i * (curve->entries - 1) / (entries - 1)];
    if (entries)
        return cmsBuildTabulatedToneCurve16(NULL, entries, table);
    return curve->gamma > 0 ? cmsBuildGamma(NULL, curve->gamma)
                            : cmsBuildParametricToneCurve(NULL, 4, srgb);
}

static cmsHPROFILE build_profile(bool is_grey, const chromaticities *colours,
                                 const transfer_curve *curve) {
    const double(*xy)[2] = colours->primaries;
    const cmsCIExyY white = {colours->white[0], colours->white[1], 1};
    const cmsCIExyYTRIPLE primaries = {
        {xy[0][0], xy[0][1], 1}, {xy[1][0], xy[1][1], 1}, {xy[2][0], xy[2][1], 1}};
    cmsToneCurve *curves[] = {build_curve(curve, 0), build_curve(curve, 1), build_curve(curve, 2)};
    cmsHPROFILE profile = !curves[0] || !curves[1] || !curves[2] ? NULL
                          : is_grey ? cmsCreateGrayProfile(cmsD50_xyY(), curves[0])
                                    : cmsCreateRGBProfile(&white, &primaries, curves);
    cmsFreeToneCurveTriple(curves);
    return profile;
}

static bool store_profile(description *picture, cmsHPROFILE profile, remarks *notes) {
    /* The time of making would give the same picture other bytes each time. */
    static const uint8_t fixed_date[12] = {2000 >> 8, 2000 & 255, 0, 1, 0, 1};
    cmsUInt32Number size = 0;
    uint8_t *bytes = profile && cmsSaveProfileToMem(profile, NULL, &size)
                         ? pool_allocate(&picture->memory, size, 1, notes)
                         : NULL;
    const bool worked = bytes && cmsSaveProfileToMem(profile, bytes, &size);
    if (profile)
        (void)cmsCloseProfile(profile);
    if (!worked)
        return attach_unread(picture, ATTACHED_UNREAD_NEEDED, notes, "its impossible colour space");
    memcpy(bytes + DATE_OFFSET, fixed_date, sizeof fixed_date);
    picture->blocks[BLOCK_ICC] = (blob){bytes, size};
    return true;
}

static bool is_near_srgb(const chromaticities *colours) {
    const double tolerance = 0.002; /* files give these to three or four places */
    bool is_near = true;
    for (size_t axis = 0; axis < 2; axis++) {
        is_near &= fabs(colours->white[axis] - srgb_chromaticities.white[axis]) < tolerance;
        for (size_t c = 0; c < 3; c++)
            is_near &= fabs(colours->primaries[c][axis] - srgb_chromaticities.primaries[c][axis]) <
                       tolerance;
    }
    return is_near;
}

bool icc_describe(description *picture, const chromaticities *colours, const transfer_curve *curve,
                  remarks *notes) {
    const bool is_grey = picture->colour == COLOUR_GREY;
    if (!curve->entries && curve->gamma <= 0 && (is_grey || is_near_srgb(colours)))
        return true;
    return store_profile(picture, build_profile(is_grey, colours, curve), notes);
}

const chromaticities *primaries_of_code(uint32_t code) {
    static const chromaticities known[] = {
        [4] = {{0.310, 0.316}, {{0.67, 0.33}, {0.21, 0.71}, {0.14, 0.08}}},
        [5] = {{0.3127, 0.329}, {{0.64, 0.33}, {0.29, 0.60}, {0.15, 0.06}}},
        [6] = {{0.3127, 0.329}, {{0.630, 0.340}, {0.310, 0.595}, {0.155, 0.070}}},
        [7] = {{0.3127, 0.329}, {{0.630, 0.340}, {0.310, 0.595}, {0.155, 0.070}}},
        [9] = {{0.3127, 0.329}, {{0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}}},
        [11] = {{0.314, 0.351}, {{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}},
        [12] = {{0.3127, 0.329}, {{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}}};
    if (code == 1)
        return &srgb_chromaticities;
    return code < COUNT_OF(known) && known[code].white[0] > 0 ? &known[code] : NULL;
}

/* The inverses of ITU-T H.273, table 3. Negative for a code that is not among these. */
static double light_of_signal(uint32_t code, double signal) {
    switch (code) {
    case 1:
    case 6:
    case 14:
    case 15:
        return signal < 0.081 ? signal / 4.5 : pow((signal + 0.099) / 1.099, 1 / 0.45);
    case 4:
        return pow(signal, 2.2);
    case 5:
        return pow(signal, 2.8);
    case 8:
        return signal;
    case TRANSFER_PQ: {
        const double root = pow(signal, 32.0 / 2523);
        return pow(fmax(root - 107.0 / 128, 0) / (2413.0 / 128 - 2392.0 / 128 * root),
                   8192.0 / 1305);
    }
    case TRANSFER_HLG:
        return signal <= 0.5 ? signal * signal / 3
                             : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    default:
        return -1;
    }
}

bool icc_describe_code_points(description *picture, const uint8_t points[4], remarks *notes) {
    const chromaticities *colours = primaries_of_code(points[0]);
    const bool has_srgb_curve = points[1] == TRANSFER_SRGB;
    if (!colours || (!has_srgb_curve && light_of_signal(points[1], 1) < 0) || points[2] != 0 ||
        points[3] != 1)
        return attach_unread(picture, ATTACHED_UNREAD_NEEDED, notes,
                             "its colour space, cICP %u/%u/%u/%u,", points[0], points[1], points[2],
                             points[3]);
    if (colours == &srgb_chromaticities && has_srgb_curve)
        return true;
    memcpy(picture->code_points, points, sizeof picture->code_points);
    if (picture->blocks[BLOCK_ICC].size)
        return true;
    uint16_t table[CURVE_ENTRIES];
    for (uint32_t i = 0; !has_srgb_curve && i < CURVE_ENTRIES; i++)
        table[i] = (uint16_t)lround(UINT16_MAX *
                                    fmin(light_of_signal(points[1], i / (CURVE_ENTRIES - 1.0)), 1));
    const transfer_curve curve = {{table, table, table},
                                  .entries = has_srgb_curve ? 0 : CURVE_ENTRIES};
    const bool is_grey = picture->colour == COLOUR_GREY;
    cmsHPROFILE profile = build_profile(is_grey, colours, &curve);
#if LCMS_VERSION >= 2140 /* A reader that knows HDR goes by this tag, and others by the curves. */
    if (profile && !is_grey)
        (void)cmsWriteTag(profile, cmsSigcicpTag,
                          &(cmsVideoSignalType){points[0], points[1], points[2], points[3]});
#endif
    return store_profile(picture, profile, notes);
}

colour_model icc_colour_model(const blob *profile) {
    if (profile->size < SPACE_OFFSET + 4)
        return COLOUR_UNSTATED;
    const uint8_t *space = profile->data + SPACE_OFFSET;
    return !memcmp(space, "RGB ", 4)   ? COLOUR_RGB
           : !memcmp(space, "GRAY", 4) ? COLOUR_GREY
           : !memcmp(space, "CMYK", 4) ? COLOUR_CMYK
           : !memcmp(space, "Lab ", 4) ? COLOUR_LAB
                                       : COLOUR_UNSTATED;
}

enum { CINEMA_PROFILE_ROOM = 1024 };

static bool is_xyz_profile(const void *data, size_t size) {
    uint8_t own[CINEMA_PROFILE_ROOM];
    return size <= sizeof own && gpuj2k_get_xyz_profile(own, sizeof own) == size &&
           !memcmp(data, own, size);
}

bool icc_describe_cinema(description *picture, remarks *notes) {
    uint8_t own[CINEMA_PROFILE_ROOM];
    const size_t size = gpuj2k_get_xyz_profile(own, sizeof own);
    picture->colour = COLOUR_RGB;
    return size && size <= sizeof own ? set_block(picture, BLOCK_ICC, own, size, notes)
                                      : refuse_memory(notes);
}

bool icc_take(description *picture, const void *data, size_t size, remarks *notes) {
    /* Some writers pad it, which readers that compare its own length with the box's reject. */
    uint32_t stated = 0;
    memcpy(&stated, data, size < sizeof stated ? 0 : sizeof stated);
    if (be32toh(stated) < HEADER_BYTES || be32toh(stated) > size)
        return attach_unread(picture, ATTACHED_UNREAD, notes, "a damaged ICC profile");
    size = be32toh(stated);
    const colour_model model = icc_colour_model(&(blob){(uint8_t *)data, size});
    if (model == picture->colour && model != COLOUR_UNSTATED) {
        picture->is_cinema |= is_xyz_profile(data, size);
        return set_block(picture, BLOCK_ICC, data, size, notes);
    }
    /* With inks, it may be the only thing that says what they look like. */
    return attach_unread(picture,
                         picture->colour == COLOUR_INKS ? ATTACHED_UNREAD_NEEDED : ATTACHED_UNREAD,
                         notes, "an ICC profile for other channels than its own");
}

bool icc_forget(description *picture, remarks *notes) {
    picture->blocks[BLOCK_ICC] = (blob){0};
    memset(picture->code_points, 0, sizeof picture->code_points);
    return exif_forget_colorimetry(picture, notes);
}

bool icc_is_like_srgb(const blob *profile) {
    enum { LEVELS = 4, PROBES = LEVELS * LEVELS * LEVELS };
    /* The many sRGB profiles in use differ this much; so do its curve and a gamma of 2.2. */
    enum { TOLERANCE = 4, DARKEST_PROBE = 51, PROBE_STEP = 68 };
    const colour_model model = icc_colour_model(profile);
    const size_t channels = model == COLOUR_GREY ? 1 : 3;
    uint8_t probes[3 * PROBES], shown[3 * PROBES];
    for (size_t i = 0; i < PROBES; i++)
        for (size_t c = 0; c < channels; c++)
            probes[i * channels + c] = (uint8_t)(DARKEST_PROBE + PROBE_STEP * (i >> 2 * c & 3));
    cmsHPROFILE theirs = model == COLOUR_GREY || model == COLOUR_RGB
                             ? cmsOpenProfileFromMem(profile->data, (cmsUInt32Number)profile->size)
                             : NULL;
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    cmsHTRANSFORM transform =
        theirs && srgb ? cmsCreateTransform(theirs, channels == 1 ? TYPE_GRAY_8 : TYPE_RGB_8, srgb,
                                            TYPE_RGB_8, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE)
                       : NULL;
    bool is_like = transform != NULL;
    if (transform) {
        cmsDoTransform(transform, probes, shown, PROBES);
        cmsDeleteTransform(transform);
    }
    for (size_t i = 0; is_like && i < sizeof shown; i++)
        is_like = abs(shown[i] - probes[channels == 1 ? i / 3 : i]) <= TOLERANCE;
    if (theirs)
        (void)cmsCloseProfile(theirs);
    if (srgb)
        (void)cmsCloseProfile(srgb);
    return is_like;
}

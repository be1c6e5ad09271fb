/* From a picture's own colours to sRGB, through its ICC profile, by Little CMS. */
#include "imageio/metadata/icc.h"
#include "imageio/operations/features.h"
#include "imageio/operations/operations.h"

#include <lcms2.h>
#include <string.h>

typedef struct {
    cmsHTRANSFORM transform;
    uint32_t old_colours, new_colours; /* the other channels follow them unchanged */
    uint64_t old_whites[4], new_white;
    bool is_deep; /* the transform takes 16 bits, and not 8 */
    uint16_t *before, *after;
} srgb_step;

static uint64_t rescale(uint64_t sample, uint64_t old_white, uint64_t new_white) {
    return ((sample < old_white ? sample : old_white) * new_white + old_white / 2) / old_white;
}

static void transform_bytes(const srgb_step *state, const int64_t *from, int64_t *to,
                            size_t width) {
    uint8_t *before = (uint8_t *)state->before, *after = (uint8_t *)state->after;
    for (size_t i = 0; i < width * state->old_colours; i++)
        before[i] = (uint8_t)from[i];
    cmsDoTransform(state->transform, before, after, (cmsUInt32Number)width);
    for (size_t i = 0; i < width * state->new_colours; i++)
        to[i] = after[i];
}

static void transform_deep(const srgb_step *state, const int64_t *from, int64_t *to, size_t width) {
    for (size_t c = 0, i = 0; c < state->old_colours; c++)
        for (size_t x = 0; x < width; x++, i++)
            state->before[i] =
                (uint16_t)rescale((uint64_t)from[i], state->old_whites[c], UINT16_MAX);
    cmsDoTransform(state->transform, state->before, state->after, (cmsUInt32Number)width);
    for (size_t i = 0; i < width * state->new_colours; i++)
        to[i] = (int64_t)rescale(state->after[i], UINT16_MAX, state->new_white);
}

static bool transform_row(row_step *self, const int64_t *from, uint32_t y) {
    const srgb_step *state = self->state;
    const size_t width = self->width;
    (state->is_deep ? transform_deep : transform_bytes)(state, from, self->row, width);
    memcpy(self->row + width * state->new_colours, from + width * state->old_colours,
           width * (self->channels - state->new_colours) * sizeof *from);
    return step_give(self, y);
}

static void release_transform(row_step *self) {
    const srgb_step *state = self->state;
    if (state->transform)
        cmsDeleteTransform(state->transform);
}

static cmsHPROFILE open_srgb(bool is_grey) {
    cmsHPROFILE colours = cmsCreate_sRGBProfile();
    if (!is_grey || !colours)
        return colours;
    cmsHPROFILE grey = cmsCreateGrayProfile(cmsD50_xyY(), cmsReadTag(colours, cmsSigRedTRCTag));
    (void)cmsCloseProfile(colours);
    return grey;
}

/* For 16 bits, Little CMS would put a coarse table in the profile's place, which is off by several
 * 8-bit steps where colours leave sRGB's gamut. */
static cmsHTRANSFORM create_transform(const description *picture, const srgb_step *state) {
    const blob *profile = &picture->blocks[BLOCK_ICC];
    cmsHPROFILE own = profile->size
                          ? cmsOpenProfileFromMem(profile->data, (cmsUInt32Number)profile->size)
                          : cmsCreateLab4Profile(NULL);
    cmsHPROFILE srgb = open_srgb(state->new_colours == 1);
    const cmsUInt32Number bytes = state->is_deep ? 2 : 1;
    cmsHTRANSFORM transform =
        own && srgb
            ? cmsCreateTransform(
                  own, cmsFormatterForColorspaceOfProfile(own, bytes, FALSE) | PLANAR_SH(1U), srgb,
                  cmsFormatterForColorspaceOfProfile(srgb, bytes, FALSE) | PLANAR_SH(1U),
                  INTENT_PERCEPTUAL, state->is_deep ? cmsFLAGS_NOOPTIMIZE : 0)
            : NULL;
    if (own)
        (void)cmsCloseProfile(own);
    if (srgb)
        (void)cmsCloseProfile(srgb);
    return transform;
}

static bool check_convertible(const description *picture, remarks *notes) {
    const uint32_t features = features_of(picture), transfer = picture->code_points[1];
    if (picture->colour != COLOUR_LAB && !picture->blocks[BLOCK_ICC].size)
        return refuse(notes, "--srgb needs an ICC profile to tell what its colours look like");
    if (transfer == TRANSFER_PQ || transfer == TRANSFER_HLG)
        return refuse(notes, "--srgb does not map the tones of a high dynamic range");
    if (features & FEATURE_NODATA)
        return refuse(notes, "--srgb would change its NoData value; give --nodata none");
    return !(features & FEATURE_PREMULTIPLIED_ALPHA || description_shape(picture).is_signed ||
             picture->is_subsampled) ||
           refuse(notes,
                  "--srgb needs colours that are unsigned, of one size and not premultiplied");
}

static srgb_step measure_colours(const description *picture) {
    srgb_step state = {.old_colours = count_role(picture, ROLE_COLOUR),
                       .new_colours = picture->colour == COLOUR_GREY ? 1 : 3,
                       .new_white = (uint64_t)highest_sample(picture->channels)};
    for (uint32_t c = 0; c < state.old_colours; c++) {
        const channel_description *channel = &picture->channels[c];
        state.old_whites[c] =
            channel->maximum ? channel->maximum : (uint64_t)highest_sample(channel);
        state.is_deep |= state.old_whites[c] != UINT8_MAX || channel->bits != 8;
    }
    state.is_deep |= picture->colour == COLOUR_LAB; /* whose gamut has the same edge */
    return state;
}

static bool describe_as_srgb(description *picture, const srgb_step *state, conversion *rows) {
    const uint32_t gone = state->old_colours - state->new_colours, bits = picture->channels->bits;
    const uint32_t count = picture->channel_count - gone;
    uint32_t *sources = conversion_allocate(rows, count, sizeof *sources);
    for (uint32_t c = 0; sources && c < count; c++)
        sources[c] = c < state->new_colours ? c : c + gone;
    if (!sources || !keep_channels(picture, sources, count, rows->notes))
        return false;
    for (uint32_t c = 0; c < state->new_colours; c++)
        picture->channels[c] = plain_channel(ROLE_COLOUR, bits);
    picture->colour = state->new_colours == 1 ? COLOUR_GREY : COLOUR_RGB;
    forget_statistics(picture);
    return icc_forget(picture, rows->notes);
}

bool convert_to_srgb(description *picture, conversion *rows) {
    if (has_cinema_colours(picture))
        return convert_from_cinema(picture, rows, rows->notes);
    if (picture->colour <= COLOUR_SYCC && !picture->blocks[BLOCK_ICC].size)
        return true;
    if ((has_palette(picture) && !expand_palette(picture, rows, rows->notes)) ||
        !check_convertible(picture, rows->notes))
        return false;
    srgb_step state = measure_colours(picture);
    const size_t room = (size_t)picture->width * state.old_colours;
    state.before = conversion_allocate(rows, room, sizeof *state.before);
    state.after = conversion_allocate(rows, room, sizeof *state.after);
    const description as_it_was = *picture; /* whose profile lasts as long as the picture */
    row_step *step = state.before && state.after && describe_as_srgb(picture, &state, rows)
                         ? conversion_add(rows, picture, transform_row, sizeof state)
                         : NULL;
    if (!step)
        return false;
    state.transform = create_transform(&as_it_was, &state);
    *(srgb_step *)step->state = state;
    step->release = release_transform;
    return state.transform ||
           refuse(rows->notes, "its ICC profile is damaged, so --srgb cannot apply it");
}

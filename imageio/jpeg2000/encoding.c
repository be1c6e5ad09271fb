/* From what a picture is to what JPEG 2000 can hold of it. */
#include "imageio/jpeg2000/plans.h"
#include "imageio/metadata/position.h"
#include "imageio/operations/features.h"

#include <string.h>

enum { MOST_PALETTE_ENTRIES = 1024 }; /* T.800 I.5.3.4 */
enum { DCDM_STORED_BITS = 16 };

bool prepare_encoding(description *described, const encoding_goal *goal, remarks *notes) {
    forget_signatures(described);
    if (goal->is_lossy)
        forget_statistics(described);
    return relabel(described, &goal->meaning->known, notes) &&
           (!goal->meaning->strips || keep_features(described, FEATURES_OF_STRIPPED, notes));
}

bool encoding_needs_survey(const description *described, const encoding_goal *goal) {
    return !described->is_subsampled && !has_floats(described) &&
           (narrowing_needs_survey(described) ||
            described->palette.entries > MOST_PALETTE_ENTRIES ||
            (goal->is_lossy && goal->is_boxed && !has_palette(described) &&
             has_nodata_samples(described)));
}

/* A 16-bit TIFF file's table has 65536 entries, of which the unused ones at its end are black. */
static bool shorten_palette(description *described, const survey *found, remarks *notes) {
    picture_palette *palette = &described->palette;
    if (palette->entries <= MOST_PALETTE_ENTRIES || !found->channels)
        return true;
    uint32_t entries = (uint32_t)found->channels->highest + 1;
    for (size_t i = 0; i < (size_t)palette->entries * palette->columns; i++)
        if (palette->values[i] && i % palette->entries >= entries)
            entries = (uint32_t)(i % palette->entries) + 1;
    int32_t *values = pool_allocate(&described->memory, (size_t)entries * palette->columns,
                                    sizeof *values, notes);
    for (size_t column = 0; values && column < palette->columns; column++)
        memcpy(values + column * entries, palette->values + column * palette->entries,
               entries * sizeof *values);
    palette->values = values;
    palette->entries = entries;
    return values != NULL;
}

static bool settle_palette(description *described, conversion *rows, const survey *found,
                           const encoding_goal *goal, remarks *notes) {
    if (!has_palette(described) || !shorten_palette(described, found, notes))
        return !has_palette(described);
    if (goal->is_boxed && !goal->is_lossy && described->palette.entries <= MOST_PALETTE_ENTRIES)
        return true;
    note_expansion(notes, !goal->is_lossy && !goal->samples_only);
    return expand_palette(described, rows, notes);
}

/* A DCDM frame is a 16-bit TIFF file whose 12 bits are the high ones. Its X'Y'Z' is called RGB. */
static bool take_cinema_frame(description *described, conversion *rows, const encoding_goal *goal) {
    const gpuj2k_rgb source = (gpuj2k_rgb)goal->meaning->xyz_from;
    if (source &&
        !convert_to_cinema(described, goal->codec_makes_xyz ? NULL : rows, source, rows->notes))
        return false;
    bool is_stored_wide = !described->is_subsampled && !source;
    for (uint32_t c = 0; c < described->channel_count; c++)
        is_stored_wide &=
            described->channels[c].bits == DCDM_STORED_BITS && !described->channels[c].is_signed;
    if (described->colour == COLOUR_RGB)
        described->colour = COLOUR_UNSTATED;
    return !is_stored_wide || keep_high_bits(described, rows, CINEMA_BITS);
}

static bool carry_into_coded(description *described, const encoding_goal *goal, remarks *notes) {
    format_capacity capacity = {.name = "JPEG 2000",
                                .held = FEATURES_ALL & ~(uint32_t)FEATURES_UNREAD,
                                .waived = goal->samples_only ? FEATURES_OF_STRIPPED : 0,
                                .is_coded = true};
    if (goal->is_boxed)
        return carry_features(described, &capacity, notes) &&
               (!goal->is_for_maps || position_attach_gml(described, notes));
    /* Readers take subsampled planes for sYCC, and whoever names the colours has a container. */
    const bool is_stated = goal->meaning->known.colour_space != GPUJ2K_COLOUR_UNKNOWN;
    const bool is_implied = described->is_subsampled && described->colour == COLOUR_SYCC;
    if (described->is_subsampled && described->colour == COLOUR_RGB && !is_stated &&
        !goal->samples_only)
        return refuse(notes,
                      "a bare codestream's subsampled RGB would be taken for sYCC; write .jp2 "
                      "or .jph, or give --samples-only if a container will say it");
    const bool may_be_xyz = goal->is_cinema || goal->is_imf;
    if (has_cinema_colours(described) && !may_be_xyz && !goal->samples_only)
        return refuse(notes,
                      "a bare codestream with no cinema profile cannot say that its colours "
                      "are X'Y'Z'; write .jp2 or .jph, or give --samples-only if a container "
                      "will say it");
    /* The ICC profile of X'Y'Z' only repeats what Rsiz or MXF says. */
    if (described->is_cinema && may_be_xyz)
        described->blocks[BLOCK_ICC] = (blob){0};
    mask_becomes_alpha(described);
    capacity.name = "a bare codestream";
    capacity.held = FEATURE_ALPHA | FEATURE_BANDS | FEATURE_COMMENTS |
                    (is_stated || is_implied ? FEATURE_COLOUR_MODEL : 0U);
    return carry_features(described, &capacity, notes);
}

static bool check_depths(const description *described, const encoding_goal *goal, remarks *notes) {
    for (uint32_t c = 0; goal->is_lossy && c < described->channel_count; c++) {
        if (described->channels[c].is_float)
            return refuse(notes, "its samples are floats, which are only coded without loss; leave "
                                 "out the rate, quality or error");
        if (described->channels[c].bits > DEEPEST_CODED_BITS)
            return refuse(notes,
                          "its values need more than the %d bits that can be coded with loss; "
                          "leave out the rate, quality or error",
                          DEEPEST_CODED_BITS);
    }
    return true;
}

bool plan_encoding(description *described, conversion *rows, const survey *found,
                   const encoding_goal *goal, remarks *notes) {
    const bool was_indexed = has_palette(described);
    const survey none = {0}; /* what was found is not true of an expanded palette's channels */
    const bool worked =
        (goal->meaning->known.ignores_nodata ? drop_masks : mask_joint_nodata)(described, rows) &&
        narrow(described, rows, found, !goal->is_boxed) &&
        reinterpret_sign(described, rows, goal->meaning->known.sign) &&
        make_access_copy(described, rows, goal->meaning) &&
        settle_palette(described, rows, found, goal, notes) &&
        (!goal->is_cinema || take_cinema_frame(described, rows, goal)) &&
        carry_into_coded(described, goal, notes) && check_depths(described, goal, notes) &&
        mask_nodata(described, rows, was_indexed ? &none : found, goal->is_lossy);
    conversion_finish(rows, described);
    return worked &&
           (!goal->is_lossy || !has_nodata_samples(described) ||
            refuse(notes, "its NoData value would not survive lossy coding; code it without "
                          "loss, or give --nodata none"));
}

uint32_t error_to_code(const description *described, const survey *found, uint32_t max_error) {
    for (uint32_t c = 0; max_error && c < described->channel_count; c++) {
        const channel_description *channel = &described->channels[c];
        if (!channel->nodata_mask || !nodata_is_sample(channel))
            continue;
        const int64_t nodata = nodata_sample(channel);
        const int64_t at_risk = nodata - (next_valid_sample(channel) - nodata) * max_error;
        const channel_survey *seen = found->channels ? &found->channels[c] : NULL;
        if (at_risk >= (seen ? seen->lowest : lowest_sample(channel)) &&
            at_risk <= (seen ? seen->highest : highest_sample(channel)))
            return max_error - 1;
    }
    return max_error;
}

bool plan_transcoding(description *described, const encoding_goal *goal, remarks *notes) {
    if (goal->meaning->known.ignores_nodata && count_role(described, ROLE_NODATA_MASK))
        return refuse(notes, "its NoData mask is a component, which only encode can drop");
    return relabel(described, &goal->meaning->known, notes) &&
           (!goal->meaning->strips || keep_features(described, FEATURES_OF_STRIPPED, notes)) &&
           carry_into_coded(described, goal, notes);
}

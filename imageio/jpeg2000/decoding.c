/* The codec crops, reduces, resizes, picks channels and applies palettes much faster than the host
 * can, so it does whatever it can do rightly. It cannot when samples must not be blended or must
 * first be joined with a mask. Then it gives all of the region, and the conversion does the rest.
 */
#include "imageio/jpeg2000/plans.h"
#include "imageio/metadata/icc.h"
#include "imageio/operations/features.h"

static bool has_masks(const description *described) {
    return described->joint_nodata || count_role(described, ROLE_MASK) ||
           count_role(described, ROLE_NODATA_MASK);
}

/* Whether a sample that is a little off, or mixed with its neighbours, would mean something else.
 */
static bool has_codes(const description *described, const meaning_options *meaning) {
    return has_palette(described) || (!meaning->known.ignores_nodata &&
                                      features_of(described) & (FEATURE_NODATA | FEATURE_MASK));
}

/* Only in a lossy file is a mask whole in the first layer. */
static bool check_layers(const coded_file *coded, const gpuj2k_view *asked,
                         const description *described, const meaning_options *meaning,
                         remarks *notes) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    if (!asked->layers || !has_codes(described, meaning))
        return true;
    (void)gpuj2k_get_coding(coded->image, &coding);
    if (asked->layers >= coding.layers ||
        (coding.wavelet == GPUJ2K_WAVELET_97 && !has_nodata_samples(described) &&
         !described->joint_nodata && !has_palette(described)))
        return true;
    return has_palette(described)
               ? refuse(notes, "the codes of its palette need all %u layers", coding.layers)
               : refuse(notes,
                        "its missing pixels are exact only with all %u layers; --nodata none "
                        "gives the plain result",
                        coding.layers);
}

/* A reduced picture starts at the first whole step of the reference grid (T.800 B-14). */
static grid_axis reduced_axis(uint32_t origin, uint32_t start, uint32_t span, uint32_t reduce) {
    const uint64_t step = (uint64_t)1 << reduce;
    const uint64_t first = ((uint64_t)origin + start + step - 1) / step;
    const uint64_t end = ((uint64_t)origin + start + span + step - 1) / step;
    return (grid_axis){(uint32_t)(end - first), (double)(first * step - origin - start),
                       (double)step};
}

typedef struct {
    grid_axis across, down; /* from the region's corner */
    bool is_excerpt;
} new_grid;

/* Where the new pixels lie, and how many the host would have to make. */
static bool find_grid(new_grid *grid, const coded_file *coded, const gpuj2k_view *asked,
                      remarks *notes) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    gpuj2k_plane resized = GPUJ2K_INIT(gpuj2k_plane);
    (void)gpuj2k_get_info(coded->image, &info);
    const uint32_t width = asked->width ? asked->width : info.width - asked->x;
    const uint32_t height = asked->height ? asked->height : info.height - asked->y;
    grid->is_excerpt =
        width < info.width || height < info.height || asked->reduce || view_resizes(asked);
    if (view_resizes(asked)) {
        gpuj2k_view sizing = *asked;
        sizing.reduce = sizing.component_count = sizing.layers = 0;
        if (gpuj2k_get_plane(coded->image, &sizing, 0, &resized) != GPUJ2K_OK)
            return note_view_refusal(coded->image, &sizing, notes);
        grid->across = (grid_axis){resized.width, 0, (double)width / resized.width};
        grid->down = (grid_axis){resized.height, 0, (double)height / resized.height};
        return true;
    }
    if (asked->reduce)
        (void)gpuj2k_get_coding(coded->image, &coding);
    grid->across = reduced_axis(coding.x_origin, asked->x, width, asked->reduce);
    grid->down = reduced_axis(coding.y_origin, asked->y, height, asked->reduce);
    return true;
}

typedef struct { /* what is left to the host */
    bool expands_palette, chooses_channels, resamples;
} host_work;

static bool divide_work(decoding_plan *plan, host_work *host, const gpuj2k_view *asked,
                        const meaning_options *meaning, file_format format, remarks *notes) {
    description *described = &plan->described;
    gpuj2k_view *view = &plan->view;
    const bool picks_pixels = view_resizes(view) && view->filter == GPUJ2K_FILTER_NEAREST;
    view->reduce = picks_pixels ? 0 : view->reduce; /* a lower resolution has new values */
    const bool is_reduced = view->reduce && !view_resizes(view);
    const bool keeps_palette = !asked->component_count && (!view_resizes(view) || picks_pixels) &&
                               format_holds_palette(format, described);
    if (has_palette(described) && !keeps_palette) {
        note_expansion(notes, false);
        host->expands_palette =
            view->reduce || described->channel_count > 1 || nodata_is_sample(described->channels);
        view->flags &= host->expands_palette ? UINT32_MAX : ~(uint32_t)GPUJ2K_RAW_COMPONENTS;
        if (!host->expands_palette && !expand_palette(described, NULL, notes))
            return false;
    }
    host->chooses_channels =
        asked->component_count &&
        (has_palette(described) || has_masks(described) || view->component_count);
    if (asked->component_count && !host->chooses_channels) {
        view->components = asked->components;
        view->component_count = asked->component_count;
        if (!choose_channels(described, NULL, view->components, view->component_count, notes))
            return false;
    }
    /* The wavelet blends the bits of floats, which near a change of sign is far from their mean. */
    host->resamples = (has_codes(described, meaning) || has_floats(described)) &&
                      (is_reduced || (view_resizes(view) && !picks_pixels));
    if (host->resamples)
        view->reduce = view->resize_width = view->resize_height = view->filter =
            view->resize_flags = 0;
    return true;
}

static bool leave_colours_to_codec(decoding_plan *plan, const meaning_options *meaning,
                                   remarks *notes) {
    if (!meaning->wants_srgb || !has_cinema_colours(&plan->described))
        return true;
    plan->view.xyz_to = GPUJ2K_RGB_SRGB;
    return convert_from_cinema(&plan->described, NULL, notes);
}

/* The host applies a profile after the channels have been picked. */
static bool check_colours_are_picked(const description *described, const gpuj2k_view *asked,
                                     const meaning_options *meaning, remarks *notes) {
    const blob *profile = &described->blocks[BLOCK_ICC];
    if (!meaning->wants_srgb || !asked->component_count ||
        (profile->size ? icc_is_like_srgb(profile) : described->colour <= COLOUR_REC709))
        return true;
    const uint32_t colours = described->colour == COLOUR_GREY   ? 1
                             : described->colour == COLOUR_CMYK ? 4
                                                                : 3;
    for (uint32_t c = 0; c < colours; c++)
        if (c == asked->component_count || asked->components[c] != c)
            return refuse(notes,
                          "--srgb needs all of its colours first in --components, in their order");
    return true;
}

static bool start_rows(decoding_plan *plan, const coded_file *coded, const read_options *reading,
                       remarks *notes) {
    description *described = &plan->described;
    const gpuj2k_pixels *decoded = &plan->decoded.pixels;
    if (!frame_describe(&plan->decoded, coded->image, &plan->view, notes))
        return false;
    described->width = decoded->width;
    described->height = decoded->height;
    described->is_subsampled = decoded->needs_planes;
    conversion_start(&plan->rows, described, reading->max_bytes, notes);
    return (plan->rows.from.components == decoded->components &&
            pixels_of_shape(&plan->rows.from).sample_type == decoded->sample_type) ||
           refuse(notes, "its channels do not decode as its boxes describe them");
}

static bool do_host_work(decoding_plan *plan, const host_work *host, const gpuj2k_view *asked,
                         const new_grid *grid, const meaning_options *meaning, remarks *notes) {
    description *described = &plan->described;
    conversion *rows = &plan->rows;
    if (!mask_joint_nodata(described, rows) ||
        !(meaning->known.ignores_nodata ? drop_masks : restore_nodata)(described, rows) ||
        (host->expands_palette && !expand_palette(described, rows, notes)) ||
        (host->chooses_channels &&
         !choose_channels(described, rows, asked->components, asked->component_count, notes)))
        return false;
    if (!host->resamples)
        return true;
    if (!grid->across.size || !grid->down.size)
        return refuse(notes, "the region holds no samples at this resolution");
    return resample_valid(described, rows, grid->across, grid->down,
                          view_resizes(asked) ? asked->filter : FILTER_AVERAGE);
}

static bool follow_view(description *described, const gpuj2k_view *asked, new_grid grid,
                        const meaning_options *meaning, remarks *notes) {
    forget_signatures(described);
    if (grid.is_excerpt || asked->component_count || asked->layers)
        forget_sample_claims(described);
    if (grid.is_excerpt) {
        grid.across.start += asked->x;
        grid.down.start += asked->y;
        regrid(described, grid.across, grid.down, notes);
    }
    const uint32_t kept = meaning->strips                               ? FEATURES_OF_STRIPPED
                          : grid.is_excerpt && !meaning->keeps_metadata ? FEATURES_OF_EXCERPT
                                                                        : FEATURES_ALL;
    return keep_features(described, kept, notes);
}

bool plan_decoding(decoding_plan *plan, const coded_file *coded, const gpuj2k_view *asked,
                   const meaning_options *meaning, const read_options *reading,
                   const write_options *form, remarks *notes) {
    description *described = &plan->described;
    plan->view = *asked;
    plan->view.flags |=
        format_is_for_samples(form->format) && !meaning->wants_srgb ? 0 : GPUJ2K_FOR_DISPLAY;
    plan->view.sign = meaning->known.sign;
    plan->view.colour_space = meaning->known.colour_space;
    corrections left = meaning->known; /* by the codec */
    left.colour_space = GPUJ2K_COLOUR_UNKNOWN;
    host_work host = {0};
    new_grid grid;
    return coded_describe(coded, &plan->view, reading, described, NULL, notes) &&
           relabel(described, &left, notes) &&
           check_layers(coded, asked, described, meaning, notes) &&
           leave_colours_to_codec(plan, meaning, notes) &&
           check_colours_are_picked(described, asked, meaning, notes) &&
           divide_work(plan, &host, asked, meaning, form->format, notes) &&
           start_rows(plan, coded, reading, notes) && find_grid(&grid, coded, asked, notes) &&
           do_host_work(plan, &host, asked, &grid, meaning, notes) &&
           follow_view(described, asked, grid, meaning, notes) &&
           make_access_copy(described, &plan->rows, meaning) &&
           fit_to_format(described, &plan->rows, form, notes) &&
           (!described->is_subsampled || !conversion_is_needed(&plan->rows) ||
            refuse(notes, "its samples would have to change, and its planes differ in size"));
}

bool plan_comparing(decoding_plan *plan, const coded_file *coded, bool for_display,
                    const read_options *reading, remarks *notes) {
    description *described = &plan->described;
    plan->view = (gpuj2k_view){sizeof plan->view, .flags = for_display ? GPUJ2K_FOR_DISPLAY : 0};
    if (!coded_describe(coded, &plan->view, reading, described, NULL, notes))
        return false;
    const bool worked = start_rows(plan, coded, reading, notes) &&
                        mask_joint_nodata(described, &plan->rows) &&
                        restore_nodata(described, &plan->rows) &&
                        (!has_palette(described) || expand_palette(described, &plan->rows, notes));
    conversion_finish(&plan->rows, described);
    return worked;
}

void decoding_plan_free(decoding_plan *plan) {
    frame_free(&plan->decoded);
    conversion_free(&plan->rows);
    description_free(&plan->described);
}

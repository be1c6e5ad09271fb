#include "encoder/options.h"

#include "base/sized.h"
#include "container/boxes/box_writer.h"
#include "container/boxes/colour_writer.h"
#include "encoder/cinema.h"
#include "encoder/file/output.h"
#include "encoder/lossless/forms.h"
#include "encoder/options_image.h"
#include "encoder/options_priority.h"
#include "encoder/rate/goals.h"
#include "encoder/rate/steps.h"

enum { DEFAULT_LEVELS = 5, DEFAULT_BLOCK_SIDE = 64, LARGEST_PRECINCT = 1 << 15 };

static bool is_power_of_two(uint32_t value, uint32_t least, uint32_t most) {
    return value >= least && value <= most && !(value & (value - 1));
}

static bool read_blocks(component_style *style, const gpuj2k_coding *coding, diagnosis *why) {
    const uint32_t width = coding->block_width ? coding->block_width : DEFAULT_BLOCK_SIDE;
    const uint32_t height = coding->block_height ? coding->block_height : DEFAULT_BLOCK_SIDE;
    if (!is_power_of_two(width, 4, 1024) || !is_power_of_two(height, 4, 1024) ||
        width * height > 4096)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "a code-block's sides are powers of two from 4 to 1024, with at most 4096 "
                    "samples in all");
    const bool is_ht = coding->flags & GPUJ2K_HT;
    if (is_ht && (coding->block_style & ~(uint32_t)GPUJ2K_CAUSAL))
        return fail(why, GPUJ2K_E_ARGUMENT, "the only block style of HTJ2K is causal");
    style->block_x_shift = (uint8_t)lowest_bit(width);
    style->block_y_shift = (uint8_t)lowest_bit(height);
    style->block_style = (uint8_t)(coding->block_style | (is_ht ? STYLE_HT : 0U));
    return true;
}

bool read_precincts(component_style *style, const gpuj2k_coding *coding, diagnosis *why) {
    if (coding->precinct_count > GPUJ2K_MAX_RESOLUTIONS)
        return fail(why, GPUJ2K_E_ARGUMENT, "there are at most %d precinct sizes",
                    GPUJ2K_MAX_RESOLUTIONS);
    for (uint32_t r = 0; r <= style->levels; r++) {
        const uint32_t entry = min_u32(style->levels - r, max_u32(coding->precinct_count, 1) - 1);
        const uint32_t width =
            coding->precinct_count ? coding->precinct_widths[entry] : LARGEST_PRECINCT;
        const uint32_t height =
            coding->precinct_count ? coding->precinct_heights[entry] : LARGEST_PRECINCT;
        if (!is_power_of_two(width, r ? 2 : 1, LARGEST_PRECINCT) ||
            !is_power_of_two(height, r ? 2 : 1, LARGEST_PRECINCT))
            return fail(why, GPUJ2K_E_ARGUMENT, "a precinct's sides are powers of two from 2 to %d",
                        LARGEST_PRECINCT);
        style->precincts[r] = (uint8_t)(lowest_bit(height) << 4 | lowest_bit(width));
    }
    return true;
}

static uint32_t default_levels(const image_size *size) {
    const uint32_t side = min_u32(min_u32(size->tile_width, rect_width(size->area)),
                                  min_u32(size->tile_height, rect_height(size->area)));
    return min_u32(bit_length(side) - 1, DEFAULT_LEVELS);
}

static bool read_style(encode_parameters *parameters, const gpuj2k_coding *coding,
                       component_style *style, diagnosis *why) {
    if (coding->resolutions > GPUJ2K_MAX_RESOLUTIONS)
        return fail(why, GPUJ2K_E_ARGUMENT, "there are at most %d wavelet levels", MAX_LEVELS);
    const bool is_lossy = coding->quality || final_goal(parameters)->cap != NO_CAP ||
                          final_goal(parameters)->error > 0 || coding->component_bytes ||
                          coding->max_error;
    parameters->is_reversible = coding->wavelet ? coding->wavelet == GPUJ2K_WAVELET_53 : !is_lossy;
    if (parameters->is_reversible && coding->quality)
        return fail(why, GPUJ2K_E_ARGUMENT, "a quality needs the 9/7 wavelet: the 5/3 has no step");
    style->is_reversible = parameters->is_reversible;
    style->levels = (uint8_t)(coding->resolutions ? coding->resolutions - 1
                                                  : default_levels(&parameters->file.size));
    return read_blocks(style, coding, why) && read_precincts(style, coding, why);
}

static bool suits_colour_transform(const encode_parameters *parameters) {
    if (!has_colour_triple(&parameters->file.size) || parameters->metadata.palette)
        return false;
    const component_size *sizes = parameters->file.size.components;
    for (uint32_t c = 0; c < COLOURS; c++)
        if (sizes[c].bits != sizes[0].bits || parameters->alphas[c] ||
            parameters->is_exact[c] != parameters->is_exact[0])
            return false;
    return starts_with_primaries(parameters->pixels.colour_space, &parameters->metadata);
}

static bool read_organisation(file_plan *file, const gpuj2k_coding *coding, diagnosis *why) {
    if (coding->flags >= 2 * GPUJ2K_FIXED_COLOUR_TRANSFORM || coding->reserved ||
        coding->block_style >= 2 * GPUJ2K_SEGMENT_SYMBOLS)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the coding has a flag of a later release");
    if (coding->flags & GPUJ2K_KEEP_LAYERS)
        return fail(why, GPUJ2K_E_ARGUMENT, "only transcoding has layers to keep");
    if (coding->wavelet > GPUJ2K_WAVELET_97 || coding->order > GPUJ2K_CPRL ||
        coding->tile_parts > GPUJ2K_PARTS_BY_COMPONENT)
        return fail(why, GPUJ2K_E_ARGUMENT, "the wavelet, order or kind of tile-parts is unknown");
    file->size.capabilities = coding->flags & GPUJ2K_HT ? CAPABILITY_HT : 0;
    file->coding.order = coding->order;
    file->coding.uses_sop = coding->flags & GPUJ2K_SOP;
    file->coding.uses_eph = coding->flags & GPUJ2K_EPH;
    file->tile_parts = coding->tile_parts;
    file->has_packet_lengths = coding->flags & GPUJ2K_PLT;
    file->has_part_lengths = coding->flags & GPUJ2K_TLM;
    return true;
}

static bool read_search(encode_parameters *parameters, const gpuj2k_coding *coding,
                        diagnosis *why) {
    if (coding->effort > MOST_EFFORT)
        return fail(why, GPUJ2K_E_ARGUMENT, "the effort runs from 1 to %d", MOST_EFFORT);
    if (coding->tune > GPUJ2K_TUNE_VISUAL)
        return fail(why, GPUJ2K_E_ARGUMENT, "the tuning is unknown");
    if (coding->tune == GPUJ2K_TUNE_VISUAL && coding->layer_psnr)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "visual tuning gives up PSNR on purpose: aim it at a size or a quality");
    parameters->effort = max_u32(coding->effort, 1);
    parameters->tune = (gpuj2k_tune)coding->tune;
    parameters->max_error = coding->max_error;
    return true;
}

static bool claim_profile(file_plan *file, uint32_t profile, arena *memory, diagnosis *why) {
    if (profile == GPUJ2K_PROFILE_NONE)
        return true;
    const char *fault = cinema_fault(file, profile);
    return fault ? fail(why, GPUJ2K_E_ARGUMENT, "%s needs %s", cinema_name(profile), fault)
                 : cinema_claim(file, profile, memory, why);
}

static bool says_nothing(const gpuj2k_metadata *metadata) {
    return !metadata->box_count && !metadata->icc_profile && !metadata->enumerated_colour_space &&
           metadata->capture_x == 0 && metadata->display_x == 0;
}

static bool read_boxes(encode_parameters *parameters, bool is_boxed, arena *memory,
                       diagnosis *why) {
    if (!is_boxed) {
        why->warnings |= says_nothing(&parameters->metadata) ? 0 : GPUJ2K_W_METADATA_DROPPED;
        return !parameters->metadata.palette ||
               fail(why, GPUJ2K_E_ARGUMENT,
                    "a bare codestream cannot hold a palette: write a JP2 or JPH file");
    }
    const box_contents contents = {
        .size = &parameters->file.size,
        .colour_space = (gpuj2k_colour_space)parameters->pixels.colour_space,
        .alphas = parameters->alphas,
        .metadata = &parameters->metadata,
        .is_ht = parameters->is_ht,
        .is_cinema = is_cinema_profile(parameters->file.size.capabilities)};
    field_writer boxes = {0};
    write_boxes(&boxes, &contents, why);
    return plan_keep_boxes(&parameters->file, &boxes, memory, why);
}

bool parameters_init(encode_parameters *parameters, const gpuj2k_encode_job *job, arena *memory,
                     diagnosis *why) {
    *parameters = (encode_parameters){0};
    gpuj2k_coding coding;
    component_style *style = arena_take_zeroed(memory, 1, sizeof *style, why);
    if (!style || !sized_read(&coding, sizeof coding, job->coding, "gpuj2k_coding", why) ||
        !sized_read(&parameters->metadata, sizeof parameters->metadata, job->metadata,
                    "gpuj2k_metadata", why))
        return false;
    parameters->is_ht = coding.flags & GPUJ2K_HT;
    parameters->file.has_several_sets =
        parameters->is_ht && coding.layers > 1 && (coding.flags & GPUJ2K_HT_SETS);
    parameters->has_fixed_steps = (coding.flags & GPUJ2K_FIXED_STEPS) || coding.profile;
    parameters->raised_component = coding.raised_component;
    parameters->raised_planes = coding.raised_planes;
    if (!cinema_complete_options(&coding, why) ||
        !pixels_read(&parameters->pixels, job->from, why) ||
        !read_organisation(&parameters->file, &coding, why) ||
        !read_search(parameters, &coding, why) ||
        !parameters_read_image(parameters, &coding, memory, why) ||
        !cinema_read_rgb(parameters, coding.xyz_from, memory, why) ||
        !goals_read(parameters, &coding, memory, why) ||
        !read_style(parameters, &coding, style, why))
        return false;
    parameters->file.coding.uses_colour_transform =
        !(coding.flags & GPUJ2K_NO_COLOUR_TRANSFORM) && suits_colour_transform(parameters);
    parameters->open_choices = lossless_open_choices(parameters, &coding);
    return steps_choose(parameters, &coding, style, memory, why) &&
           parameters_read_priorities(parameters, &coding, memory, why) &&
           claim_profile(&parameters->file, coding.profile, memory, why) &&
           plan_keep_comments(&parameters->file, coding.comment, &parameters->metadata, memory,
                              why) &&
           read_boxes(parameters, coding.flags & GPUJ2K_BOXED, memory, why);
}

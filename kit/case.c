#include "kit/case.h"

#include "kit/subject.h"

enum { HEADER_ALLOWANCE = 400 }; /* lets the headers fit in the cap of a tiny image */

static planar_channel channel_shape(const test_case *plan, uint32_t index) {
    const case_image *image = &plan->image;
    const bool is_chroma = index == 1 || index == 2;
    const uint32_t across = is_chroma ? larger_of(image->x_subsampling, 1) : 1;
    const uint32_t down = is_chroma ? larger_of(image->y_subsampling, 1) : 1;
    return (planar_channel){.width = sampled_length(plan->coding.x_origin, image->width, across),
                            .height = sampled_length(plan->coding.y_origin, image->height, down),
                            .bits =
                                image->bits - (image->has_mixed_depths ? index % image->bits : 0),
                            .x_subsampling = across,
                            .y_subsampling = down,
                            .is_signed = image->is_signed,
                            .is_exact = index < 32 && (image->exact_channels >> index & 1)};
}

planar case_draw(const test_case *plan) {
    generator source = {plan->image.seed};
    planar image = {.width = plan->image.width, .height = plan->image.height};
    for (uint32_t c = 0; c < plan->image.components; c++) {
        const planar_channel *channel = planar_add(&image, channel_shape(plan, c));
        const canvas target = {channel->samples, channel->width, channel->height, channel->bits,
                               channel->is_signed};
        draw_channel(target, plan->image.content, c, &source);
    }
    return image;
}

static uint64_t lossy_bytes(const test_case *plan, const planar *image) {
    return (uint64_t)((double)planar_raw_bytes(image) / plan->ratio);
}

uint64_t case_cap(const test_case *plan, const planar *image) {
    if (plan->ratio == 0 || plan->ends_lossless)
        return plan->coding.target_bytes;
    return HEADER_ALLOWANCE + lossy_bytes(plan, image);
}

gpuj2k_coding case_coding(const test_case *plan, const planar *image, layer_targets *targets) {
    gpuj2k_coding coding = plan->coding;
    coding.struct_size = sizeof coding;
    const uint32_t layers = larger_of(coding.layers, 1), lossy = layers - plan->ends_lossless;
    *targets = (layer_targets){0};
    for (uint32_t i = 0; i < lossy; i++) {
        if (plan->ratio > 0)
            targets->bytes[i] = HEADER_ALLOWANCE + lossy_bytes(plan, image) * (i + 1) / lossy;
        targets->psnr[i] = plan->psnr - 2 * (lossy - 1 - i);
    }
    if (plan->psnr > 0)
        coding.layer_psnr = targets->psnr;
    else if (plan->ratio > 0 && layers > 1)
        coding.layer_bytes = targets->bytes;
    else
        coding.target_bytes = case_cap(plan, image);
    return coding;
}

byte_array case_encode(const test_case *plan, gpuj2k_codec *codec) {
    planar image = case_draw(plan);
    layer_targets targets;
    const gpuj2k_coding coding = case_coding(plan, &image, &targets);
    subject ours = {.codecs = {codec}, .count = 1};
    byte_array stream;
    phrase why;
    if (!subject_encode(&ours, &image, &coding, &stream, &why) &&
        !is_refusal_of_cap(&ours.report, &coding))
        give_up("%s: %s", case_describe(plan).chars, why.chars);
    planar_free(&image);
    return stream;
}

static bool has_final_target(const test_case *plan) {
    return plan->coding.quality || plan->coding.target_bytes || plan->coding.max_error ||
           ((plan->ratio > 0 || plan->psnr > 0) && !plan->ends_lossless);
}

bool case_is_irreversible(const test_case *plan) {
    return plan->coding.wavelet ? plan->coding.wavelet == GPUJ2K_WAVELET_97
                                : has_final_target(plan);
}

bool case_is_lossless(const test_case *plan) {
    return !case_is_irreversible(plan) && !has_final_target(plan);
}

static void describe_pair(phrase *text, const char *name, uint32_t first, uint32_t second) {
    if (first || second)
        phrase_append(text, " %s=%u,%u", name, first, second);
}

static void describe_number(phrase *text, const char *name, double value) {
    if (value != 0)
        phrase_append(text, " %s=%g", name, value);
}

phrase case_describe(const test_case *plan) {
    static const char *const CONTENTS[] = {"scene", "noise", "extremes", "flat", "smooth"};
    static const char *const FLAGS[] = {"ht",  "boxed", "no-mct",      "sop",           "eph",
                                        "plt", "tlm",   "fixed-steps", "no-guard-bits", "ht-sets"};
    const case_image *image = &plan->image;
    const gpuj2k_coding *coding = &plan->coding;
    phrase text = phrase_of("%ux%ux%u %c%u%s %s %s", image->width, image->height, image->components,
                            image->is_signed ? 's' : 'u', image->bits,
                            image->has_mixed_depths ? " and less" : "", CONTENTS[image->content],
                            case_is_irreversible(plan) ? "9/7" : "5/3");
    for (uint32_t i = 0; i < LENGTH_OF(FLAGS); i++)
        if (coding->flags >> i & 1)
            phrase_append(&text, " %s", FLAGS[i]);
    describe_pair(&text, "chroma", image->x_subsampling, image->y_subsampling);
    describe_number(&text, "exact", image->exact_channels);
    describe_pair(&text, "origin", coding->x_origin, coding->y_origin);
    describe_pair(&text, "tile", coding->tile_width, coding->tile_height);
    describe_pair(&text, "tile-origin", coding->tile_x_origin, coding->tile_y_origin);
    describe_pair(&text, "block", coding->block_width, coding->block_height);
    for (uint32_t i = 0; i < coding->precinct_count; i++)
        describe_pair(&text, "precinct", coding->precinct_widths[i], coding->precinct_heights[i]);
    describe_number(&text, "resolutions", coding->resolutions);
    describe_number(&text, "guard-bits", coding->guard_bits);
    describe_number(&text, "style", coding->block_style);
    describe_number(&text, "order", coding->order);
    describe_number(&text, "tile-parts", coding->tile_parts);
    describe_number(&text, "profile", coding->profile);
    describe_number(&text, "layers", coding->layers);
    describe_number(&text, "quality", coding->quality);
    describe_number(&text, "effort", coding->effort);
    describe_number(&text, "tune", coding->tune);
    describe_number(&text, "max-error", coding->max_error);
    describe_number(&text, "xyz-from", coding->xyz_from);
    describe_pair(&text, "raised", coding->raised_component, coding->raised_planes);
    describe_number(&text, "ratio", plan->ratio);
    describe_number(&text, "psnr", plan->psnr);
    describe_number(&text, "ends-lossless", plan->ends_lossless);
    return text;
}

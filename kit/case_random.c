#include "kit/case.h"

/* Half of the time, the default. */
static uint32_t sometimes(generator *source, uint32_t low, uint32_t high) {
    return random_one_in(source, 2) ? random_between(source, low, high) : 0;
}

static uint32_t random_side(generator *source, uint32_t max_side) {
    return random_between(source, 1, random_one_in(source, 6) ? smaller_of(9, max_side) : max_side);
}

static case_image random_image(generator *source, uint32_t max_side) {
    case_image image = {.seed = random_bits(source), .bits = 8};
    image.width = random_side(source, max_side);
    image.height = random_side(source, max_side);
    image.components = random_one_in(source, 3) ? 3 : random_between(source, 1, 5);
    if (random_one_in(source, 2))
        image.bits = random_between(source, 1, random_one_in(source, 8) ? 20 : 16);
    image.is_signed = random_one_in(source, 4);
    image.has_mixed_depths = random_one_in(source, 8);
    if (random_one_in(source, 4))
        image.content = (texture)random_between(source, TEXTURE_NOISE, TEXTURE_FLAT);
    if (image.components > 1 && random_one_in(source, 5)) {
        image.x_subsampling = random_between(source, 1, smaller_of(4, image.width));
        image.y_subsampling = random_between(source, 1, smaller_of(4, image.height));
    }
    return image;
}

static uint32_t random_tile_side(generator *source, uint32_t side) {
    return random_between(source, larger_of(side / 4, 4), side + 8);
}

/* The first tile must hold the image's corner (T.800 B.3). */
static uint32_t random_tile_origin(generator *source, uint32_t origin, uint32_t tile_side) {
    return origin - random_between(source, 0, smaller_of(origin, tile_side - 1));
}

static void choose_geometry(generator *source, test_case *plan) {
    gpuj2k_coding *coding = &plan->coding;
    if (random_one_in(source, 3)) {
        coding->x_origin = random_between(source, 0, 70);
        coding->y_origin = random_between(source, 0, 70);
    }
    if (random_one_in(source, 3)) {
        coding->tile_width = random_tile_side(source, plan->image.width);
        coding->tile_height = random_tile_side(source, plan->image.height);
        coding->tile_x_origin = random_tile_origin(source, coding->x_origin, coding->tile_width);
        coding->tile_y_origin = random_tile_origin(source, coding->y_origin, coding->tile_height);
    }
    coding->resolutions = sometimes(source, 1, 7);
    if (random_one_in(source, 2)) { /* T.800 table A.18 */
        const uint32_t width_log2 = random_between(source, 2, 10);
        coding->block_width = 1U << width_log2;
        coding->block_height = 1U << random_between(source, 2, 12 - width_log2);
    }
    coding->precinct_count = random_one_in(source, 3) ? random_between(source, 1, 3) : 0;
    for (uint32_t i = 0; i < coding->precinct_count; i++) {
        coding->precinct_widths[i] = 1U << random_between(source, 3, 8);
        coding->precinct_heights[i] = 1U << random_between(source, 3, 8);
    }
}

static void choose_targets(generator *source, test_case *plan) {
    gpuj2k_coding *coding = &plan->coding;
    coding->layers = sometimes(source, 1, CASE_MAX_LAYERS);
    const uint32_t kind = random_between(source, 0, 7);
    if (kind <= 1)
        plan->ratio = random_between(source, 2, 20);
    else if (kind == 2)
        plan->psnr = random_between(source, 25, 50);
    else if (kind == 3)
        coding->quality = random_between(source, 1, 100);
    plan->ends_lossless = kind <= 2 && coding->layers > 1 && random_one_in(source, 3);
    if (!coding->quality && random_one_in(source, 4))
        coding->wavelet = random_between(source, GPUJ2K_WAVELET_53, GPUJ2K_WAVELET_97);
}

test_case case_at_random(generator *source, uint32_t max_side) {
    test_case plan = {.image = random_image(source, max_side)};
    gpuj2k_coding *coding = &plan.coding;
    for (uint32_t flag = GPUJ2K_HT; flag <= GPUJ2K_TLM; flag <<= 1)
        coding->flags |= random_one_in(source, 3) ? flag : 0;
    coding->block_style = sometimes(source, 0, 2 * GPUJ2K_SEGMENT_SYMBOLS - 1);
    if (coding->flags & GPUJ2K_HT)
        coding->block_style &= GPUJ2K_CAUSAL;
    coding->order = random_between(source, GPUJ2K_LRCP, GPUJ2K_CPRL);
    /* A tile has at most 255 parts, which parts that follow the outermost loop never reach. */
    static const uint32_t OUTERMOST[] = {GPUJ2K_PARTS_BY_LAYER, GPUJ2K_PARTS_BY_RESOLUTION,
                                         GPUJ2K_PARTS_BY_RESOLUTION, GPUJ2K_PARTS_NONE,
                                         GPUJ2K_PARTS_BY_COMPONENT};
    coding->tile_parts = random_one_in(source, 3) ? OUTERMOST[coding->order] : 0;
    coding->guard_bits = random_one_in(source, 5) ? random_between(source, 2, 4) : 0;
    coding->comment = random_one_in(source, 8) ? "a comment" : NULL;
    choose_geometry(source, &plan);
    choose_targets(source, &plan);
    if (coding->tile_parts && !coding->precinct_count && coding->layers <= 4)
        coding->tile_parts = random_between(source, 1, GPUJ2K_PARTS_BY_COMPONENT);
    /* The first channel stays lossy, as it is the one whose wavelet COD declares. */
    if (random_one_in(source, 4))
        plan.image.exact_channels =
            2 * random_between(source, 0, (1U << (plan.image.components - 1)) - 1);
    return plan;
}

static bool could_be_rgb(const case_image *image) {
    return image->components == 3 && image->bits <= 16 && !image->is_signed &&
           !image->has_mixed_depths && !image->x_subsampling && !image->exact_channels;
}

test_case case_of_any_kind(generator *source, uint32_t max_side) {
    test_case plan = case_at_random(source, max_side);
    gpuj2k_coding *coding = &plan.coding;
    if (random_one_in(source, 5))
        coding->effort = random_between(source, 2, 3);
    if (coding->flags & GPUJ2K_HT && coding->layers > 1 && random_one_in(source, 2))
        coding->flags |= GPUJ2K_HT_SETS;
    if (plan.psnr > 0)
        return plan;
    if (plan.ratio == 0 && !coding->quality && random_one_in(source, 5))
        coding->max_error = random_between(source, 1, 9);
    else if (random_one_in(source, 4))
        coding->tune = GPUJ2K_TUNE_VISUAL;
    else if (could_be_rgb(&plan.image) && random_one_in(source, 2))
        coding->xyz_from = random_between(source, GPUJ2K_RGB_REC709, GPUJ2K_RGB_SRGB);
    return plan;
}

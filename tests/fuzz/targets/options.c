/* Encoder options, legal or not: each is refused with a reason, or gives a stream that keeps its
 * promises. The input is a list of pairs of bytes, each naming an option and giving its value. */
#include "kit/case.h"
#include "tests/fuzz/fuzzing.h"

/* Mostly small, sometimes a power of two, and sometimes vast. */
static uint32_t number_of(uint8_t byte) {
    return byte < 192 ? byte : byte < 224 ? 1U << (byte - 192) : UINT32_MAX - (255U - byte);
}

static void set_option(test_case *plan, uint8_t name, uint8_t value) {
    gpuj2k_coding *coding = &plan->coding;
    uint32_t *const numbers[] = {&coding->flags,
                                 &coding->wavelet,
                                 &coding->resolutions,
                                 &coding->guard_bits,
                                 &coding->block_width,
                                 &coding->block_height,
                                 &coding->block_style,
                                 &coding->x_origin,
                                 &coding->y_origin,
                                 &coding->tile_width,
                                 &coding->tile_height,
                                 &coding->tile_x_origin,
                                 &coding->tile_y_origin,
                                 &coding->order,
                                 &coding->tile_parts,
                                 &coding->profile,
                                 &coding->quality,
                                 &coding->effort,
                                 &coding->tune,
                                 &coding->max_error,
                                 &coding->xyz_from,
                                 &coding->raised_component,
                                 &coding->raised_planes,
                                 &coding->precinct_count,
                                 &coding->precinct_widths[0],
                                 &coding->precinct_heights[0],
                                 &coding->precinct_widths[1],
                                 &coding->precinct_heights[1],
                                 &plan->image.exact_channels};
    const struct {
        uint32_t *field, most;
    } sizes[] = {{&plan->image.width, 48},          {&plan->image.height, 48},
                 {&plan->image.components, 5},      {&plan->image.bits, 30},
                 {&plan->image.x_subsampling, 4},   {&plan->image.y_subsampling, 4},
                 {&coding->layers, CASE_MAX_LAYERS}};
    enum {
        FIRST_SIZE = LENGTH_OF(numbers),
        RATIO = FIRST_SIZE + LENGTH_OF(sizes),
        PSNR,
        CAP,
        COMPONENT_CAP,
        FLAG,
        IMF_PROFILE,
        SAMPLES,
        COUNT
    };
    name %= COUNT;
    if (name < FIRST_SIZE)
        *numbers[name] = number_of(value);
    else if (name < RATIO)
        *sizes[name - FIRST_SIZE].field = 1 + value % sizes[name - FIRST_SIZE].most;
    else if (name == RATIO)
        plan->ratio = value, plan->psnr = 0;
    else if (name == PSNR)
        plan->psnr = value, plan->ratio = 0;
    else if (name == CAP)
        coding->target_bytes = 8ULL * value;
    else if (name == COMPONENT_CAP)
        coding->component_bytes = 8ULL * value;
    else if (name == FLAG)
        coding->flags ^= 1U << value % 16;
    else if (name == IMF_PROFILE)
        coding->profile = GPUJ2K_PROFILE_IMF_2K + (value % 8U << 8) + value / 8U;
    else {
        plan->image.content = (texture)(value & 3);
        plan->image.is_signed = value & 4;
        plan->image.has_mixed_depths = value & 8;
        plan->ends_lossless = value & 16;
    }
}

/* Whether nothing outranks the PSNR. With unlike channels, each has its own range. */
static bool has_plain_psnr(const test_case *plan) {
    const gpuj2k_coding *coding = &plan->coding;
    const bool is_limited = coding->target_bytes || coding->component_bytes || coding->quality ||
                            coding->profile ||
                            coding->flags & (GPUJ2K_FIXED_STEPS | GPUJ2K_NO_GUARD_BITS) ||
                            (coding->wavelet == GPUJ2K_WAVELET_97 && plan->image.bits > 16);
    return plan->psnr > 0 && !plan->ends_lossless && !is_limited && !plan->image.has_mixed_depths;
}

static void check_samples(const test_case *plan, const planar *decoded, const planar *image) {
    phrase why = {0};
    const bool is_lossless = case_is_lossless(plan) && !plan->coding.component_bytes;
    const uint32_t most_error = plan->coding.max_error ? plan->coding.max_error : UINT32_MAX;
    const bool is_near = planar_matches(decoded, image, is_lossless ? 0 : most_error, &why);
    phrase_append(&why, " (%s)", case_describe(plan).chars);
    require(is_near, "the samples are as near as promised", &why);
    require(!has_plain_psnr(plan) || planar_psnr(image, decoded) >= plan->psnr,
            "the PSNR is reached", &why);
}

static void check_stream(subject *ours, const test_case *plan, const planar *image,
                         byte_array stream) {
    phrase why = case_describe(plan);
    const uint64_t cap = case_cap(plan, image);
    require(!cap || stream.size <= cap, "the cap holds", &why);
    planar decoded = {0};
    if (!subject_decode(ours, stream, NULL, &decoded, &why))
        require(ours->report.status == GPUJ2K_E_LIMIT, "the stream decodes", &why);
    else if (!plan->coding.xyz_from)
        check_samples(plan, &decoded, image);
    planar_free(&decoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    test_case plan = {.image = {.width = 19, .height = 14, .components = 3, .bits = 8}};
    for (size_t i = 0; i + 1 < size; i += 2)
        set_option(&plan, data[i], data[i + 1]);
    /* The picture is drawn on the reference grid, so it has to lie on it. */
    plan.coding.x_origin = smaller_of(plan.coding.x_origin, UINT32_MAX - plan.image.width);
    plan.coding.y_origin = smaller_of(plan.coding.y_origin, UINT32_MAX - plan.image.height);
    plan.ends_lossless = plan.ends_lossless && plan.coding.layers > 1;
    subject *ours = fuzz_subject(GPUJ2K_CPU);
    planar image = case_draw(&plan);
    layer_targets targets;
    const gpuj2k_coding coding = case_coding(&plan, &image, &targets);
    byte_array stream;
    phrase why = {0};
    if (subject_encode(ours, &image, &coding, &stream, &why))
        check_stream(ours, &plan, &image, stream);
    else
        require_clean_refusal(&ours->report, &why);
    planar_free(&image);
    bytes_free(&stream);
    return 0;
}

/* Checks that gpuj2k reads what the peers write. */
#include "conformance/crosscheck/checks.h"
#include "conformance/support/process.h"

enum { CUSTOM_PRECINCTS = 1, USES_SOP = 2, USES_EPH = 4 }; /* Scod, T.800 table A.13 */

/* OpenJPEG refuses more levels than its tiles can be halved. */
static uint32_t resolutions_for(const test_case *plan) {
    const gpuj2k_coding *coding = &plan->coding;
    const uint32_t side = coding->tile_width ? smaller_of(coding->tile_width, coding->tile_height)
                                             : smaller_of(coding->x_origin + plan->image.width,
                                                          coding->y_origin + plan->image.height);
    uint32_t resolutions = coding->resolutions ? coding->resolutions : 6;
    while (side >> (resolutions - 1) == 0)
        resolutions--;
    return resolutions;
}

static void translate_geometry(const test_case *plan, opj_cparameters_t *to) {
    const gpuj2k_coding *coding = &plan->coding;
    to->numresolution = (int)resolutions_for(plan);
    to->image_offset_x0 = (int)coding->x_origin;
    to->image_offset_y0 = (int)coding->y_origin;
    to->tile_size_on = coding->tile_width != 0;
    to->cp_tdx = (int)coding->tile_width;
    to->cp_tdy = (int)coding->tile_height;
    to->cp_tx0 = (int)coding->tile_x_origin;
    to->cp_ty0 = (int)coding->tile_y_origin;
    if (coding->block_width) {
        to->cblockw_init = (int)coding->block_width;
        to->cblockh_init = (int)coding->block_height;
    }
    if (!coding->precinct_count)
        return;
    to->csty |= CUSTOM_PRECINCTS;
    to->res_spec = to->numresolution;
    for (uint32_t r = 0; r < (uint32_t)to->res_spec; r++) {
        to->prcw_init[r] = (int)coding->precinct_widths[smaller_of(r, coding->precinct_count - 1)];
        to->prch_init[r] = (int)coding->precinct_heights[smaller_of(r, coding->precinct_count - 1)];
    }
}

static void translate_layers(const test_case *plan, opj_cparameters_t *to) {
    const int layers = (int)larger_of(plan->coding.layers, 1);
    const bool ends_lossless = plan->ends_lossless || (plan->ratio == 0 && plan->psnr == 0);
    const double ratio = plan->ratio > 0 ? plan->ratio : 3;
    to->tcp_numlayers = layers;
    to->cp_fixed_quality = plan->psnr > 0;
    to->cp_disto_alloc = !to->cp_fixed_quality;
    for (int i = 0; i < layers - ends_lossless; i++) {
        if (to->cp_fixed_quality)
            to->tcp_distoratio[i] = (float)(plan->psnr - 2 * (layers - 1 - i));
        else
            to->tcp_rates[i] = (float)(ratio * layers / (i + 1));
    }
}

/* Splits the first tile's resolutions between two progressions. */
static void add_progression_change(trial *test, opj_cparameters_t *to) {
    const uint32_t split = random_between(&test->source, 1, (uint32_t)to->numresolution - 1);
    to->numpocs = 2;
    for (uint32_t i = 0; i < 2; i++)
        to->POC[i] = (opj_poc_t){.tile = 1,
                                 .resno0 = i ? split : 0,
                                 .resno1 = i ? (uint32_t)to->numresolution : split,
                                 .layno1 = (uint32_t)to->tcp_numlayers,
                                 .compno1 = test->original.count,
                                 .prg1 = (OPJ_PROG_ORDER)random_between(&test->source, 0, 4)};
}

/* The case, and now and then what only OpenJPEG writes. */
static openjpeg_writing translate(trial *test) {
    const test_case *plan = &test->plan;
    const uint32_t flags = plan->coding.flags;
    openjpeg_writing options = openjpeg_defaults(&test->original, 0);
    opj_cparameters_t *to = &options.parameters;
    options.is_boxed = flags & GPUJ2K_BOXED;
    options.has_plt = flags & GPUJ2K_PLT;
    options.has_tlm = flags & GPUJ2K_TLM;
    to->csty = (flags & GPUJ2K_SOP ? USES_SOP : 0) | (flags & GPUJ2K_EPH ? USES_EPH : 0);
    if (flags & GPUJ2K_NO_COLOUR_TRANSFORM || plan->image.x_subsampling > 1 ||
        plan->image.y_subsampling > 1)
        to->tcp_mct = 0;
    to->irreversible = case_is_irreversible(plan);
    to->mode = (int)plan->coding.block_style;
    to->prog_order = (OPJ_PROG_ORDER)plan->coding.order;
    to->tp_on = (char)(plan->coding.tile_parts != GPUJ2K_PARTS_NONE);
    to->tp_flag = "\0RLC"[plan->coding.tile_parts];
    translate_geometry(plan, to);
    translate_layers(plan, to);
    if (plan->image.bits <= 12 && random_one_in(&test->source, 8)) {
        to->roi_compno = (int)random_between(&test->source, 0, test->original.count - 1);
        to->roi_shift = (int)random_between(&test->source, 1, 6);
    }
    if (to->numresolution > 1 && !to->tp_on && !to->tile_size_on && random_one_in(&test->source, 5))
        add_progression_change(test, to);
    return options;
}

static bool has_empty_channel(const planar *image) {
    for (uint32_t c = 0; c < image->count; c++)
        if (channel_area(&image->channels[c]) == 0)
            return true;
    return false;
}

static verdict compare_with_openjpeg(trial *test, openjpeg_reading part, phrase *why) {
    planar theirs;
    if (!openjpeg_decode(test->peer_stream, part, &theirs, why))
        return SKIPPED;
    const gpuj2k_view view = {
        .struct_size = sizeof view, .reduce = part.reduce, .layers = part.layers};
    const bool is_close =
        has_empty_channel(&theirs) ||
        subject_decodes_to(test->ours, test->peer_stream, &view, &theirs,
                           decoders_tolerance(&test->plan), why) ||
        fail_because(why, "at reduce %u, layers %u: %s", part.reduce, part.layers, why->chars);
    planar_free(&theirs);
    return verdict_of(is_close);
}

typedef struct {
    const planar *image;
    openjpeg_writing options;
} openjpeg_order;

/* OpenJPEG's encoder aborts on some legal tilings, such as those with an empty resolution. */
static bool write_with_openjpeg(void *context, byte_array *stream, phrase *why) {
    const openjpeg_order *order = context;
    return openjpeg_encode(order->image, &order->options, stream, why);
}

/* With a region shift and bypass together, or with some tile-parts, OpenJPEG does not get its own
 * image back from a lossless file. Then it cannot judge another decoder. */
static bool openjpeg_can_judge(const trial *test, openjpeg_order order) {
    opj_cparameters_t *to = &order.options.parameters;
    to->irreversible = 0;
    to->tcp_rates[to->tcp_numlayers - 1] = to->tcp_distoratio[to->tcp_numlayers - 1] = 0;
    byte_array stream;
    phrase why = {0};
    const bool is_exact = run_isolated(write_with_openjpeg, &order, &stream, &why) &&
                          openjpeg_decodes_to(stream, &test->original, 0, &why);
    bytes_free(&stream);
    return is_exact;
}

/* The round trip above misses the fault of shift and bypass if only the 9/7 has enough planes to
 * reach the bypass. Then the original decides: gpuj2k's samples must be the nearer to it. */
static bool openjpeg_misreads_bypass(trial *test, const opj_cparameters_t *used, phrase *why) {
    if (!used->roi_shift || !(test->plan.coding.block_style & GPUJ2K_BYPASS))
        return false;
    planar ours = {0}, theirs = {0};
    phrase ignored = {0};
    const bool is_misread =
        subject_decode(test->ours, test->peer_stream, NULL, &ours, &ignored) &&
        openjpeg_decode(test->peer_stream, (openjpeg_reading){0}, &theirs, &ignored) &&
        planar_matches(&ours, &theirs, UINT32_MAX, &ignored) &&
        planar_psnr(&test->original, &ours) > planar_psnr(&test->original, &theirs);
    if (is_misread)
        phrase_append(why, "; but OpenJPEG misreads a shift with bypass: %.1f dB against our %.1f",
                      planar_psnr(&test->original, &theirs), planar_psnr(&test->original, &ours));
    planar_free(&ours);
    planar_free(&theirs);
    return is_misread;
}

verdict check_we_read_openjpeg(trial *test, phrase *why) {
    if (test->plan.coding.flags & GPUJ2K_HT)
        return NOT_APPLICABLE;
    const openjpeg_writing options = translate(test);
    if (!run_isolated(write_with_openjpeg, &(openjpeg_order){&test->original, options},
                      &test->peer_stream, why))
        return SKIPPED;
    const verdict whole = compare_with_openjpeg(test, (openjpeg_reading){0}, why);
    if (whole == FAILED && !openjpeg_can_judge(test, (openjpeg_order){&test->original, options})) {
        phrase_append(why, "; but OpenJPEG fails its own round trip with these options");
        return SKIPPED;
    }
    if (whole == FAILED && openjpeg_misreads_bypass(test, &options.parameters, why))
        return SKIPPED;
    if (whole != PASSED)
        return whole;
    openjpeg_reading part = {0};
    part.reduce = random_between(&test->source, 0, (uint32_t)options.parameters.numresolution - 1);
    part.layers = random_between(&test->source, 1, (uint32_t)options.parameters.tcp_numlayers);
    return compare_with_openjpeg(test, part, why) == FAILED ? FAILED : PASSED;
}

/* For one bit and no levels, OpenJPH declares a band with no bit-planes (T.800 E-2). */
static bool openjph_declares_no_planes(const trial *test) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_image *image = open_stream(test->peer_stream, &report);
    gpuj2k_component_coding own = GPUJ2K_INIT(gpuj2k_component_coding);
    bool has_none = false;
    for (uint32_t c = 0; image && gpuj2k_get_component_coding(image, c, &own) == GPUJ2K_OK; c++)
        has_none |= own.guard_bits + own.exponents[0] <= 1;
    gpuj2k_close(image);
    return has_none;
}

verdict check_we_read_openjph(trial *test, phrase *why) {
    if (!suits_openjph(&test->plan) || !openjph_version())
        return NOT_APPLICABLE;
    const double step =
        case_is_irreversible(&test->plan) ? 1.0 / (1U << random_between(&test->source, 4, 10)) : 0;
    planar theirs;
    if (!openjph_encode(&test->original, step, &test->plan.coding, &test->peer_stream, why) ||
        !openjph_decode(test->peer_stream, &theirs, why))
        return SKIPPED;
    const bool is_close = subject_decodes_to(test->ours, test->peer_stream, NULL, &theirs,
                                             decoders_tolerance(&test->plan), why);
    planar_free(&theirs);
    if (is_close || !openjph_declares_no_planes(test))
        return verdict_of(is_close);
    phrase_append(why, "; but OpenJPH has declared a band with no bit-planes");
    return SKIPPED;
}

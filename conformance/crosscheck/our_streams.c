/* Checks of what gpuj2k writes. */
#include <inttypes.h>

#include "conformance/crosscheck/checks.h"

static bool declares_options(blob stream, const gpuj2k_coding *asked, phrase *why) {
    gpuj2k_coding found;
    if (!read_coding(stream, &found))
        return fail_because(why, "the headers cannot be read");
    const uint32_t declared_flags = GPUJ2K_HT | GPUJ2K_BOXED | GPUJ2K_SOP | GPUJ2K_EPH;
    const struct {
        const char *name;
        uint32_t asked, found;
    } fields[] = {{"flags", asked->flags & declared_flags, found.flags & declared_flags},
                  {"wavelet", asked->wavelet, found.wavelet},
                  {"resolutions", asked->resolutions, found.resolutions},
                  {"block width", asked->block_width, found.block_width},
                  {"block height", asked->block_height, found.block_height},
                  {"block style", asked->block_style, found.block_style},
                  {"tile width", asked->tile_width, found.tile_width},
                  {"origin", asked->x_origin, found.x_origin},
                  {"order", asked->order, found.order},
                  {"layers", asked->layers, found.layers},
                  {"precinct width", asked->precinct_widths[0], found.precinct_widths[0]}};
    for (size_t i = 0; i < LENGTH_OF(fields); i++)
        if (fields[i].asked && fields[i].asked != fields[i].found)
            return fail_because(why, "the stream has %s %u, not %u", fields[i].name,
                                fields[i].found, fields[i].asked);
    return true;
}

static bool keeps_promises(const trial *test, const gpuj2k_coding *coding, phrase *why) {
    const uint64_t cap = recipe_cap(&test->plan, &test->original);
    if (cap && test->our_stream.size > cap)
        return fail_because(why, "%zu bytes for a cap of %" PRIu64, test->our_stream.size, cap);
    if (test->ours->report.warnings)
        return fail_because(why, "our own stream gives warnings %#x", test->ours->report.warnings);
    return declares_options(test->our_stream, coding, why) &&
           planar_matches(&test->our_decoding, &test->original,
                          recipe_is_lossless(&test->plan) ? 0 : UINT32_MAX, why);
}

verdict check_encoding(trial *test, phrase *why) {
    layer_targets targets;
    const gpuj2k_coding coding = recipe_coding(&test->plan, &test->original, &targets);
    if (!subject_encode(test->ours, &test->original, &coding, &test->our_stream, why))
        return is_refusal_of_cap(&test->ours->report, &coding) ? SKIPPED : FAILED;
    if (subject_decode(test->ours, test->our_stream, NULL, &test->our_decoding, why) &&
        keeps_promises(test, &coding, why))
        return PASSED;
    planar_free(&test->our_decoding);
    return FAILED;
}

verdict check_openjpeg_reads_ours(trial *test, phrase *why) {
    if (!test->our_decoding.count || (test->plan.coding.flags & GPUJ2K_HT && !openjpeg_reads_ht()))
        return NOT_APPLICABLE;
    return verdict_of(openjpeg_decodes_to(test->our_stream, &test->our_decoding,
                                          decoders_tolerance(&test->plan), why));
}

verdict check_openjph_reads_ours(trial *test, phrase *why) {
    if (!test->our_decoding.count || !suits_openjph(&test->plan) || !openjph_version())
        return NOT_APPLICABLE;
    return verdict_of(openjph_decodes_to(test->our_stream, &test->our_decoding,
                                         decoders_tolerance(&test->plan), why));
}

verdict check_transcoding(trial *test, phrase *why) {
    if (!test->our_decoding.count)
        return NOT_APPLICABLE;
    return subject_transcodes_both_ways(test->ours, test->our_stream, &test->our_decoding, why);
}

verdict check_region(trial *test, phrase *why) {
    enum { SMALLEST = 4 }; /* so that every subsampled channel has a sample in it */
    const planar *whole = &test->our_decoding;
    if (whole->width < SMALLEST || whole->height < SMALLEST)
        return NOT_APPLICABLE;
    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.width = random_between(&test->source, SMALLEST, whole->width);
    view.height = random_between(&test->source, SMALLEST, whole->height);
    view.x = random_between(&test->source, 0, whole->width - view.width);
    view.y = random_between(&test->source, 0, whole->height - view.height);
    planar expected = planar_crop_to_view(whole, &test->plan.coding, &view);
    const bool is_same =
        subject_decodes_to(test->ours, test->our_stream, &view, &expected, 0, why) ||
        fail_because(why, "region %u,%u,%u,%u: %s", view.x, view.y, view.width, view.height,
                     why->chars);
    planar_free(&expected);
    return verdict_of(is_same);
}

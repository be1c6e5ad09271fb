/* Checks of what gpuj2k writes. */
#include <inttypes.h>
#include <string.h>

#include "conformance/crosscheck/checks.h"

static bool declares_options(byte_array stream, const gpuj2k_coding *asked, phrase *why) {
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
    const uint64_t cap = case_cap(&test->plan, &test->original);
    if (cap && test->our_stream.size > cap)
        return fail_because(why, "%zu bytes for a cap of %" PRIu64, test->our_stream.size, cap);
    if (test->ours->report.warnings)
        return fail_because(why, "our own stream gives warnings %#x", test->ours->report.warnings);
    return declares_options(test->our_stream, coding, why) &&
           planar_matches(&test->our_decoding, &test->original,
                          case_is_lossless(&test->plan) ? 0 : UINT32_MAX, why);
}

verdict check_encoding(trial *test, phrase *why) {
    layer_targets targets;
    const gpuj2k_coding coding = case_coding(&test->plan, &test->original, &targets);
    if (!subject_encode(test->ours, &test->original, &coding, &test->our_stream, why))
        return is_refusal_of_cap(&test->ours->report, &coding) ? SKIPPED : FAILED;
    if (subject_decode(test->ours, test->our_stream, NULL, &test->our_decoding, why) &&
        keeps_promises(test, &coding, why)) {
        for (uint32_t c = 0; c < test->original.count; c++)
            test->our_decoding.channels[c].is_exact = test->original.channels[c].is_exact;
        return PASSED;
    }
    planar_free(&test->our_decoding);
    return FAILED;
}

typedef struct {
    uint32_t origin, length, tile_origin, tile_length, subsampling, levels;
} axis;

typedef bool span_test(const axis *along, uint64_t start, uint64_t end);

static bool some_tile_is(const trial *test, span_test *is_so) {
    gpuj2k_coding coding;
    if (!read_coding(test->our_stream, &coding))
        return false;
    const case_image *image = &test->plan.image;
    const axis axes[] = {{coding.x_origin, image->width, coding.tile_x_origin, coding.tile_width,
                          image->x_subsampling, coding.resolutions - 1},
                         {coding.y_origin, image->height, coding.tile_y_origin, coding.tile_height,
                          image->y_subsampling, coding.resolutions - 1}};
    for (const axis *along = axes; along < axes + LENGTH_OF(axes); along++) {
        const uint64_t end = (uint64_t)along->origin + along->length;
        for (uint64_t line = along->tile_origin; line < end; line += along->tile_length)
            if (is_so(along, line < along->origin ? along->origin : line,
                      end - line < along->tile_length ? end : line + along->tile_length))
                return true;
    }
    return false;
}

static bool empty_when_subsampled(const axis *along, uint64_t start, uint64_t end) {
    const uint64_t step = along->subsampling;
    return step > 1 && (start + step - 1) / step == (end + step - 1) / step;
}

static bool one_odd_sample_at_some_level(const axis *along, uint64_t start, uint64_t end) {
    for (uint32_t level = 0; level < along->levels;
         level++, start = (start + 1) / 2, end = (end + 1) / 2)
        if (end - start == 1 && start % 2)
            return true;
    return false;
}

/* OpenJPEG gives up on some tiles in which a subsampled component has no samples. */
verdict check_openjpeg_reads_ours(trial *test, phrase *why) {
    if (!test->our_decoding.count || (test->plan.coding.flags & GPUJ2K_HT && !openjpeg_reads_ht()))
        return NOT_APPLICABLE;
    if (openjpeg_decodes_to(test->our_stream, &test->our_decoding, decoders_tolerance(&test->plan),
                            why))
        return PASSED;
    return strstr(why->chars, "cannot decode") && some_tile_is(test, empty_when_subsampled)
               ? SKIPPED
               : FAILED;
}

/* T.800 F.3.6 halves a lone high-pass sample, and does not say how to round one that truncation
 * has left odd. OpenJPEG and gpuj2k round towards zero, and OpenJPH down. */
verdict check_openjph_reads_ours(trial *test, phrase *why) {
    if (!test->our_decoding.count || !suits_openjph(&test->plan) || test->plan.coding.layers > 1 ||
        !openjph_version())
        return NOT_APPLICABLE;
    if (!case_is_lossless(&test->plan) && !case_is_irreversible(&test->plan) &&
        some_tile_is(test, one_odd_sample_at_some_level)) {
        *why = phrase_of("OpenJPH rounds a lone truncated 5/3 sample the other way");
        return SKIPPED;
    }
    if (openjph_decodes_to(test->our_stream, &test->our_decoding, decoders_tolerance(&test->plan),
                           why))
        return PASSED;
    if (!test->plan.image.exact_channels || !case_is_irreversible(&test->plan) ||
        !(test->plan.coding.flags & (GPUJ2K_SOP | GPUJ2K_EPH)))
        return FAILED;
    *why = phrase_of("OpenJPH expects no SOP or EPH in a component that has a COC");
    return SKIPPED;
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

#include "conformance/quality/comparisons.h"

#include <math.h>

#include "conformance/support/openjpeg_peer.h"
#include "conformance/support/openjph_peer.h"

static const double MOST_GROWTH = 1.005, MOST_DECIBELS_LOST = 0.1;

const char *peer_name(bool is_ht) { return is_ht ? "OpenJPH" : "OpenJPEG"; }

byte_array peer_encode(const planar *image, bool is_ht, double knob) {
    byte_array stream;
    phrase why;
    openjpeg_writing options = openjpeg_defaults(image, knob);
    options.threads = available_threads();
    if (is_ht ? !openjph_encode(image, knob, NULL, &stream, &why)
              : !openjpeg_encode(image, &options, &stream, &why))
        give_up("%s", why.chars);
    return stream;
}

rate_point measure_stream(byte_array stream, const planar *image, bool by_openjph) {
    planar decoded;
    phrase why;
    const openjpeg_reading options = {.threads = available_threads()};
    if (by_openjph ? !openjph_decode(stream, &decoded, &why)
                   : !openjpeg_decode(stream, options, &decoded, &why))
        give_up("%s", why.chars);
    const rate_point point = {(double)stream.size, planar_psnr(image, &decoded)};
    planar_free(&decoded);
    bytes_free(&stream);
    return point;
}

/* Neither peer hits a size exactly, so this steers by the secant method, in logarithms, until the
 * peer's file is within 0.1% of it (about 0.01 dB), and gives the nearest that it saw. */
byte_array peer_at_size(const planar *image, bool is_ht, double bytes) {
    const double ratio = (double)planar_raw_bytes(image) / bytes;
    double knob = is_ht ? ratio / 600 : ratio, slope = -1, last_change = 0, last_miss = 0;
    double best_miss = INFINITY;
    byte_array best = {0};
    for (int attempt = 0; attempt < 16 && best_miss > 0.001; attempt++) {
        byte_array stream = peer_encode(image, is_ht, knob);
        const double miss = log((double)stream.size / bytes);
        if (fabs(miss) < best_miss) {
            best_miss = fabs(miss);
            bytes_free(&best);
            best = stream;
        } else {
            bytes_free(&stream);
        }
        if (attempt)
            slope = fmin(fmax((miss - last_miss) / last_change, -3), -0.1);
        last_change = fmin(fmax(-miss / slope, -2), 2);
        last_miss = miss;
        knob *= exp(last_change);
    }
    return best;
}

bool peers_decode_to(byte_array stream, bool is_ht, const planar *expected, uint32_t tolerance,
                     phrase *why) {
    return (!is_ht || openjph_decodes_to(stream, expected, tolerance, why)) &&
           ((is_ht && !openjpeg_reads_ht()) ||
            openjpeg_decodes_to(stream, expected, tolerance, why));
}

bool peer_is_absent(bool is_ht, phrase *detail) {
    *detail = phrase_of("built without OpenJPH");
    return is_ht && !openjph_version();
}

verdict compare_lossless(subject *ours, const planar *image, bool is_ht, phrase *detail) {
    if (peer_is_absent(is_ht, detail))
        return SKIPPED;
    const gpuj2k_coding coding = {.struct_size = sizeof coding, .flags = is_ht ? GPUJ2K_HT : 0};
    byte_array stream, theirs = peer_encode(image, is_ht, 0);
    const bool is_exact = subject_encode(ours, image, &coding, &stream, detail) &&
                          subject_decodes_to(ours, stream, NULL, image, 0, detail) &&
                          peers_decode_to(stream, is_ht, image, 0, detail) &&
                          subject_decodes_to(ours, theirs, NULL, image, 0, detail);
    const double growth = (double)stream.size / (double)theirs.size;
    if (is_exact)
        *detail = phrase_of("exact both ways; %zu bytes, %+.3f%% against %s", stream.size,
                            100 * (growth - 1), peer_name(is_ht));
    bytes_free(&stream);
    bytes_free(&theirs);
    return verdict_of(is_exact && growth <= MOST_GROWTH);
}

static bool lossless_fits(const planar *image, uint64_t cap) {
    byte_array stream = peer_encode(image, true, 0);
    const bool fits = stream.size <= cap;
    bytes_free(&stream);
    return fits;
}

verdict compare_capped(subject *ours, const planar *image, bool is_ht, uint32_t ratio,
                       phrase *detail) {
    if (peer_is_absent(is_ht, detail))
        return SKIPPED;
    const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                  .flags = is_ht ? GPUJ2K_HT : 0,
                                  .target_bytes = planar_raw_bytes(image) / ratio};
    if (is_ht && lossless_fits(image, coding.target_bytes)) {
        *detail = phrase_of("a lossless file would fit");
        return SKIPPED;
    }
    byte_array stream;
    planar decoded = {0};
    const uint32_t tolerance = irreversible_tolerance(image->channels->bits);
    const bool is_readable = subject_encode(ours, image, &coding, &stream, detail) &&
                             subject_decode(ours, stream, NULL, &decoded, detail) &&
                             peers_decode_to(stream, is_ht, &decoded, tolerance, detail);
    planar_free(&decoded);
    if (!is_readable) {
        bytes_free(&stream);
        return FAILED;
    }
    const rate_point mine = measure_stream(stream, image, is_ht);
    const rate_point theirs = measure_stream(peer_at_size(image, is_ht, mine.bytes), image, is_ht);
    const double fill = mine.bytes / (double)coding.target_bytes;
    *detail = phrase_of("%.0f bytes, %.2f%% of the cap; %.3f dB, %+.3f against %s at %.0f bytes",
                        mine.bytes, 100 * fill, mine.psnr, mine.psnr - theirs.psnr,
                        peer_name(is_ht), theirs.bytes);
    return verdict_of(fill <= 1 && fill >= LEAST_FILL &&
                      mine.psnr >= theirs.psnr - MOST_DECIBELS_LOST);
}

#include "conformance/quality/lossy_efforts.h"

#include <math.h>

#include "conformance/quality/comparisons.h"
#include "conformance/support/openjpeg_peer.h"

static const double MOST_LOST_TO_A_LOWER_EFFORT = 0.02;
/* In dB, as [is HT][effort - 1]. */
static const double LEAST_MEAN_GAINS[2][LOSSY_EFFORTS] = {{-0.1, 0.25, 0.4}, {-0.1, 0.2, 0.35}};

static byte_array peer_at_ratio(const planar *image, bool is_ht, uint32_t ratio) {
    return is_ht ? peer_at_size(image, true, (double)planar_raw_bytes(image) / ratio)
                 : peer_encode(image, false, ratio);
}

verdict compare_lossy_efforts(subject *ours, const planar *image, bool is_ht, uint32_t ratio,
                              lossy_sums *sums, phrase *detail) {
    if (peer_is_absent(is_ht, detail))
        return SKIPPED;
    const bool needs_openjph = is_ht && !openjpeg_reads_ht();
    const rate_point theirs =
        measure_stream(peer_at_ratio(image, is_ht, ratio), image, needs_openjph);
    if (theirs.bytes < 0.9 * (double)planar_raw_bytes(image) / ratio || isinf(theirs.psnr)) {
        *detail = phrase_of("%s does not need so many bytes", peer_name(is_ht));
        return SKIPPED;
    }
    *detail = phrase_of("%s: %.0f bytes, %.3f dB; efforts 1 to 3:", peer_name(is_ht), theirs.bytes,
                        theirs.psnr);
    bool holds = true;
    double best = -INFINITY;
    for (uint32_t effort = 1; effort <= LOSSY_EFFORTS; effort++) {
        const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                      .flags = is_ht ? GPUJ2K_HT : 0,
                                      .target_bytes = (uint64_t)theirs.bytes,
                                      .effort = effort};
        byte_array stream;
        phrase why;
        if (!subject_encode(ours, image, &coding, &stream, &why)) {
            *detail = why;
            return FAILED;
        }
        const rate_point mine = measure_stream(stream, image, needs_openjph);
        phrase_append(detail, " %+.3f (%.1f%%)", mine.psnr - theirs.psnr,
                      100 * mine.bytes / theirs.bytes);
        holds &= mine.bytes <= theirs.bytes && mine.bytes >= LEAST_FILL * theirs.bytes &&
                 mine.psnr >= best - MOST_LOST_TO_A_LOWER_EFFORT;
        best = fmax(best, mine.psnr);
        sums->decibels[is_ht][effort - 1] += mine.psnr - theirs.psnr;
    }
    sums->count[is_ht]++;
    return verdict_of(holds);
}

verdict judge_lossy_means(const lossy_sums *sums, bool is_ht, phrase *detail) {
    *detail =
        phrase_of("dB over %s in %u rows; efforts 1 to 3:", peer_name(is_ht), sums->count[is_ht]);
    bool holds = true;
    for (uint32_t i = 0; i < LOSSY_EFFORTS; i++) {
        const double mean = sums->decibels[is_ht][i] / sums->count[is_ht];
        phrase_append(detail, " %+.3f", mean);
        holds &= mean >= LEAST_MEAN_GAINS[is_ht][i];
    }
    return verdict_of(holds);
}

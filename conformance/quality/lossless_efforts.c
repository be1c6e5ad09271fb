#include "conformance/quality/lossless_efforts.h"

#include "conformance/quality/comparisons.h"

static phrase describe_growth(const double *sums, uint32_t count, bool is_ht) {
    return phrase_of("%+.2f%%, %+.2f%% and %+.2f%% against %s at efforts 1, 2 and 3",
                     sums[0] / count, sums[1] / count, sums[2] / count, peer_name(is_ht));
}

/* 0 if the file is not exact. */
static size_t size_at(subject *ours, const planar *image, bool is_ht, uint32_t effort,
                      phrase *detail) {
    const gpuj2k_coding coding = {
        .struct_size = sizeof coding, .flags = is_ht ? GPUJ2K_HT : 0, .effort = effort};
    byte_array stream;
    const bool is_exact = subject_encode(ours, image, &coding, &stream, detail) &&
                          subject_decodes_to(ours, stream, NULL, image, 0, detail) &&
                          peers_decode_to(stream, is_ht, image, 0, detail);
    const size_t size = is_exact ? stream.size : 0;
    bytes_free(&stream);
    return size;
}

verdict compare_lossless_efforts(subject *ours, const planar *image, bool is_ht,
                                 lossless_sums *sums, phrase *detail) {
    if (peer_is_absent(is_ht, detail))
        return SKIPPED;
    byte_array theirs = peer_encode(image, is_ht, 0);
    const double their_size = (double)theirs.size;
    bytes_free(&theirs);
    double growth[LOSSLESS_EFFORTS];
    bool never_grows = true;
    for (uint32_t i = 0; i < LOSSLESS_EFFORTS; i++) {
        const size_t size = size_at(ours, image, is_ht, i + 1, detail);
        if (!size)
            return FAILED;
        growth[i] = 100 * ((double)size / their_size - 1);
        never_grows &= !i || growth[i] <= growth[i - 1];
    }
    sums->count[is_ht]++;
    for (uint32_t i = 0; i < LOSSLESS_EFFORTS; i++)
        sums->growth[is_ht][i] += growth[i];
    *detail = describe_growth(growth, 1, is_ht);
    return verdict_of(never_grows);
}

void print_lossless_means(const lossless_sums *sums) {
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        const uint32_t count = sums->count[is_ht];
        if (count)
            printf("| %-34s | %-6s | %s |\n",
                   phrase_of("mean of %u, %s lossless", count, is_ht ? "ht" : "part1").chars, "",
                   describe_growth(sums->growth[is_ht], count, is_ht).chars);
    }
}

#include "conformance/quality/promises.h"

#include "conformance/support/openjpeg_peer.h"
#include "conformance/support/openjph_peer.h"

static const double MOST_DECIBELS_ABOVE = 0.1, LEAST_SAVING = 0.2;

/* To save time, a large image has only some of the rows, and the 4K frame none. */
enum {
    MOST_SAMPLES = 8 << 20,
    MOST_SMALL_SAMPLES = 2 << 20,
    LEAST_DEEP_BITS = 12,
    ERROR_OF_LEAST_SAVING = 2
};

typedef struct {
    bool is_ht;
    gpuj2k_wavelet wavelet; /* for a PSNR */
    uint32_t max_error;
} promise_row;

static const promise_row ROWS[] = {{false, GPUJ2K_WAVELET_97, 0}, {false, GPUJ2K_WAVELET_53, 0},
                                   {true, GPUJ2K_WAVELET_97, 0},  {true, GPUJ2K_WAVELET_53, 0},
                                   {false, .max_error = 2},       {false, .max_error = 8},
                                   {true, .max_error = 2}};

const size_t promise_row_count = LENGTH_OF(ROWS);

phrase promise_row_name(size_t row) {
    const char *coder = ROWS[row].is_ht ? "ht" : "part1";
    return ROWS[row].max_error ? phrase_of("%s max-error %u", coder, ROWS[row].max_error)
                               : phrase_of("%s psnr %s", coder,
                                           ROWS[row].wavelet == GPUJ2K_WAVELET_53 ? "5/3" : "9/7");
}

/* As we decode it, and as the peers do that can. The others are left empty. */
typedef struct {
    planar ours, openjpeg, openjph;
    size_t bytes;
} readings;

static bool read_by_all(subject *ours, const planar *image, const gpuj2k_coding *coding,
                        readings *found, phrase *why) {
    const bool is_ht = coding->flags & GPUJ2K_HT;
    const openjpeg_reading options = {.threads = available_threads()};
    byte_array stream;
    const bool worked =
        subject_encode(ours, image, coding, &stream, why) &&
        subject_decode(ours, stream, NULL, &found->ours, why) &&
        ((is_ht && !openjpeg_reads_ht()) ||
         openjpeg_decode(stream, options, &found->openjpeg, why)) &&
        (!is_ht || !openjph_version() || openjph_decode(stream, &found->openjph, why));
    found->bytes = stream.size;
    bytes_free(&stream);
    return worked;
}

static void free_readings(readings *found) {
    planar_free(&found->ours);
    planar_free(&found->openjpeg);
    planar_free(&found->openjph);
}

static phrase psnr_by(const char *peer, const planar *image, const planar *decoded) {
    return decoded->count ? phrase_of(", %.3f by %s", planar_psnr(image, decoded), peer)
                          : (phrase){0};
}

/* The target leaves the same error in sample units at any depth: 40 dB at 8 bits. */
static verdict check_psnr(subject *ours, const planar *image, gpuj2k_coding coding,
                          phrase *detail) {
    const double target = 40 + 6 * ((double)image->channels->bits - 8);
    coding.layer_psnr = &target;
    readings found = {0};
    bool lands = read_by_all(ours, image, &coding, &found, detail);
    if (lands) {
        const double psnr = planar_psnr(image, &found.ours);
        *detail = phrase_of("%zu bytes; %.3f dB for %.0f%s%s", found.bytes, psnr, target,
                            psnr_by("OpenJPEG", image, &found.openjpeg).chars,
                            psnr_by("OpenJPH", image, &found.openjph).chars);
        lands = psnr >= target && psnr <= target + MOST_DECIBELS_ABOVE;
    }
    free_readings(&found);
    return verdict_of(lands);
}

typedef struct {
    uint32_t largest;
    size_t beyond; /* samples that pass the bound */
} error_count;

static error_count count_errors(const planar *image, const planar *decoded, uint32_t bound) {
    error_count errors = {0};
    for (uint32_t c = 0; c < decoded->count; c++)
        for (size_t i = 0; i < channel_area(&image->channels[c]); i++) {
            const uint32_t error =
                (uint32_t)abs(image->channels[c].samples[i] - decoded->channels[c].samples[i]);
            errors.largest = error > errors.largest ? error : errors.largest;
            errors.beyond += error > bound;
        }
    return errors;
}

static phrase errors_by(const char *peer, const planar *image, const planar *decoded,
                        uint32_t bound) {
    const error_count errors = count_errors(image, decoded, bound);
    return decoded->count
               ? phrase_of(", %u by %s (%zu samples beyond)", errors.largest, peer, errors.beyond)
               : (phrase){0};
}

static verdict check_max_error(subject *ours, const planar *image, gpuj2k_coding coding,
                               phrase *detail) {
    const uint32_t bound = coding.max_error;
    readings found = {0};
    byte_array lossless = {0};
    bool holds = read_by_all(ours, image, &coding, &found, detail);
    coding.max_error = 0;
    if (holds && (holds = subject_encode(ours, image, &coding, &lossless, detail))) {
        const double saving = 1 - (double)found.bytes / (double)lossless.size;
        const uint32_t largest = count_errors(image, &found.ours, bound).largest;
        *detail = phrase_of("%zu bytes, %.1f%% under lossless; largest error %u%s%s", found.bytes,
                            100 * saving, largest,
                            errors_by("OpenJPEG", image, &found.openjpeg, bound).chars,
                            errors_by("OpenJPH", image, &found.openjph, bound).chars);
        const bool has_target =
            bound == ERROR_OF_LEAST_SAVING && image->channels->bits >= LEAST_DEEP_BITS;
        holds = largest <= bound && saving >= (has_target ? LEAST_SAVING : 0);
    }
    bytes_free(&lossless);
    free_readings(&found);
    return verdict_of(holds);
}

bool image_has_promise_row(const planar *image, size_t row) {
    const bool is_for_large =
        ROWS[row].max_error == ERROR_OF_LEAST_SAVING || (ROWS[row].is_ht && !ROWS[row].max_error);
    return channel_area(image->channels) * image->count <=
           (is_for_large ? MOST_SAMPLES : MOST_SMALL_SAMPLES);
}

verdict check_promise_row(subject *ours, const planar *image, size_t row, phrase *detail) {
    const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                  .flags = ROWS[row].is_ht ? GPUJ2K_HT : 0,
                                  .wavelet = ROWS[row].wavelet,
                                  .max_error = ROWS[row].max_error};
    return (coding.max_error ? check_max_error : check_psnr)(ours, image, coding, detail);
}

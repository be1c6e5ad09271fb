/* OpenJPEG, from memory to memory. */
#ifndef CONFORMANCE_SUPPORT_OPENJPEG_PEER_H
#define CONFORMANCE_SUPPORT_OPENJPEG_PEER_H

#include <openjpeg.h>

#include "kit/planar.h"

typedef struct {
    opj_cparameters_t parameters;
    bool is_boxed, has_plt, has_tlm;
    uint32_t threads;
} openjpeg_writing;

typedef struct {
    uint32_t reduce, layers, threads;
} openjpeg_reading;

/* What opj_compress does by default (ratio 0), or with -I -r ratio. */
openjpeg_writing openjpeg_defaults(const planar *image, double ratio);
/* On failure, these leave the result empty. */
bool openjpeg_encode(const planar *image, const openjpeg_writing *options, byte_array *stream,
                     phrase *why);
bool openjpeg_decode(byte_array stream, openjpeg_reading options, planar *image, phrase *why);
/* Decodes the whole stream and compares it. */
bool openjpeg_decodes_to(byte_array stream, const planar *expected, uint32_t tolerance,
                         phrase *why);
/* Gives up if the file cannot be decoded. */
planar openjpeg_load(const char *path);
/* OpenJPEG has read HTJ2K since 2.5. */
bool openjpeg_reads_ht(void);
void print_peer_versions(void);

/* How far from OpenJPEG's another decoder's 9/7 samples may be. Beyond rounding, OpenJPEG scales
 * its high-pass by 1.625732422 where 2 / K is 1.625786132: a relative error of 2^-15 in each
 * direction at each level, which shows above 12 bits. */
static inline uint32_t irreversible_tolerance(uint32_t bits) { return 1 + (1U << bits >> 13); }

#endif

/* gpuj2k against its peer on one image: OpenJPEG for Part 1, OpenJPH for HT. */
#ifndef CONFORMANCE_QUALITY_COMPARISONS_H
#define CONFORMANCE_QUALITY_COMPARISONS_H

#include "kit/subject.h"
#include "kit/tally.h"

static const double LEAST_FILL = 0.99; /* of a cap */

typedef struct {
    double bytes, psnr;
} rate_point;

const char *peer_name(bool is_ht);
bool peer_is_absent(bool is_ht, phrase *detail);
/* The knob is OpenJPEG's ratio or OpenJPH's step, and 0 for lossless. Larger gives fewer bytes. */
byte_array peer_encode(const planar *image, bool is_ht, double knob);
byte_array peer_at_size(const planar *image, bool is_ht, double bytes);
/* Every peer that reads the block coder. */
bool peers_decode_to(byte_array stream, bool is_ht, const planar *expected, uint32_t tolerance,
                     phrase *why);
/* As OpenJPEG or OpenJPH decodes it. Takes the stream. */
rate_point measure_stream(byte_array stream, const planar *image, bool by_openjph);

/* The detail gives the figures, or the reason for a failure or a skip. */
verdict compare_lossless(subject *ours, const planar *image, bool is_ht, phrase *detail);
verdict compare_capped(subject *ours, const planar *image, bool is_ht, uint32_t ratio,
                       phrase *detail);

#endif

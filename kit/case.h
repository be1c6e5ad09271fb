/* A synthetic image and a way to code it: one case of a check, small enough to print. */
#ifndef KIT_CASE_H
#define KIT_CASE_H

#include "kit/drawing.h"
#include "kit/planar.h"

enum { CASE_MAX_LAYERS = 8 };

typedef struct {
    uint32_t width, height, components, bits;
    bool is_signed;
    bool has_mixed_depths;                 /* each channel is a bit shallower than the one before */
    uint32_t x_subsampling, y_subsampling; /* of the second and third channels */
    uint32_t exact_channels; /* a bit for each that is coded without loss in any case */
    texture content;
    uint64_t seed;
} case_image;

typedef struct {
    case_image image;
    gpuj2k_coding coding; /* with no targets for layers */
    double ratio, psnr;   /* at most one is set: the target of the last lossy layer */
    bool ends_lossless;   /* a last layer holds all that the target left out */
} test_case;

typedef struct { /* what a gpuj2k_coding points to */
    uint64_t bytes[CASE_MAX_LAYERS];
    double psnr[CASE_MAX_LAYERS];
} layer_targets;

planar case_draw(const test_case *plan);
gpuj2k_coding case_coding(const test_case *plan, const planar *image, layer_targets *targets);
/* Empty if the headers alone pass the cap. The codec may be NULL. */
byte_array case_encode(const test_case *plan, gpuj2k_codec *codec);
/* The cap on the whole file, or 0. */
uint64_t case_cap(const test_case *plan, const planar *image);
bool case_is_lossless(const test_case *plan);
bool case_is_irreversible(const test_case *plan);
phrase case_describe(const test_case *plan);
/* Any legal combination of the encoder's options, for an image no larger than max_side. */
test_case case_at_random(generator *source, uint32_t max_side);
/* Likewise, and at times with a search, a tuning, a largest error, HT sets or X'Y'Z'. Such a case
 * can be slow, and other decoders may not read it. */
test_case case_of_any_kind(generator *source, uint32_t max_side);

#endif

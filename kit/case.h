/* A synthetic image and a way to code it: one case of a check, small enough to print. */
#ifndef KIT_CASE_H
#define KIT_CASE_H

#include "kit/planar.h"
#include "kit/random.h"

enum { RECIPE_MAX_LAYERS = 8 };

typedef enum { CONTENT_SCENE, CONTENT_NOISE, CONTENT_EXTREMES, CONTENT_FLAT } content_kind;

typedef struct {
    uint32_t width, height, components, bits;
    bool is_signed;
    bool has_mixed_depths;                 /* each channel is a bit shallower than the one before */
    uint32_t x_subsampling, y_subsampling; /* of the second and third channels */
    uint32_t exact_channels; /* a bit for each that is coded without loss in any case */
    content_kind content;
    uint64_t seed;
} image_recipe;

typedef struct {
    image_recipe image;
    gpuj2k_coding coding; /* with no targets for layers */
    double ratio, psnr;   /* at most one is set: the target of the last lossy layer */
    bool ends_lossless;   /* a last layer holds all that the target left out */
} recipe;

typedef struct { /* what a gpuj2k_coding points to */
    uint64_t bytes[RECIPE_MAX_LAYERS];
    double psnr[RECIPE_MAX_LAYERS];
} layer_targets;

planar recipe_draw(const recipe *plan);
gpuj2k_coding recipe_coding(const recipe *plan, const planar *image, layer_targets *targets);
/* Empty if the headers alone pass the cap. The codec may be NULL. */
blob recipe_encode(const recipe *plan, gpuj2k_codec *codec);
/* The cap on the whole file, or 0. */
uint64_t recipe_cap(const recipe *plan, const planar *image);
bool recipe_is_lossless(const recipe *plan);
bool recipe_is_irreversible(const recipe *plan);
phrase recipe_describe(const recipe *plan);
/* Any legal combination of the encoder's options, for an image no larger than max_side. */
recipe recipe_at_random(generator *source, uint32_t max_side);

#endif

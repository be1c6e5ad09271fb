/* The long-running checks of gpuj2k-stress, and the streams and batches that they work with. Each
 * check prints what it did, and ends the program at the first thing that is wrong. */
#ifndef TESTS_STRESS_STRESS_H
#define TESTS_STRESS_STRESS_H

#include "kit/case.h"

typedef struct {
    gpuj2k_backend backend;
    uint64_t count, seed;
    uint32_t max_side;
    bool has_any_kind; /* of case, with the slow ones */
} stress_options;

void check_damage(const stress_options *options);
void check_faults(const stress_options *options);
void check_threads(const stress_options *options);
void check_shared(const stress_options *options);
void check_soak(const stress_options *options);

typedef struct { /* a good stream, with all that went into it and must come out of it */
    test_case plan;
    planar original;
    packed input;
    layer_targets targets;
    gpuj2k_coding coding;
    uint32_t transcoding_flags;
    byte_array stream, samples;
} specimen;

/* Random cases, coded and decoded on the CPU. */
specimen *specimens_create(size_t count, const stress_options *options);
void specimens_free(specimen *all, size_t count);
/* A stream with some bytes changed, removed or cut off. */
byte_array damaged_copy(generator *source, byte_array good);

typedef struct { /* one image of a decoding batch */
    gpuj2k_image *image;
    gpuj2k_view view;
    gpuj2k_pixels pixels;
    gpuj2k_plane *planes;
    byte_array samples; /* all the memory that the pixels describe */
    gpuj2k_report report;
} request;

/* Allocates for the view of the image, which is borrowed. False if it has no shape, or too big. */
bool request_create(request *item, gpuj2k_image *image, gpuj2k_view view);
void request_free(request *item);
/* One batch. Fills in the reports. */
void decode_requests(gpuj2k_codec *codec, request *items, size_t count);
/* One batch, whose streams must be those of the specimens. */
void encode_specimens(gpuj2k_codec *codec, const specimen *items, size_t count);
gpuj2k_codec *stress_codec(gpuj2k_backend backend, uint32_t threads);

#endif

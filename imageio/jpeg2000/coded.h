/* JPEG 2000 input, and memory to decode it into. */
#ifndef IMAGEIO_JPEG2000_CODED_H
#define IMAGEIO_JPEG2000_CODED_H

#include "imageio/description/samples.h"
#include "imageio/formats.h"

typedef struct { /* must stay where it is while it is open */
    input_file file;
    gpuj2k_image *image;
} coded_file;

/* Opens `file`, which the caller has filled in. */
bool coded_open(coded_file *coded, const gpuj2k_codec *codec, remarks *notes);
/* Refuses a file of several codestreams, all but the first of which would be dropped. */
bool coded_check_one_image(const coded_file *coded, remarks *notes);
/* Whether its codestream's components have the sizes, depths and signs of these channels. */
bool coded_has_components(const coded_file *coded, const gpuj2k_pixels *wanted);
/* Whether it claims a cinema profile or, if it is HT, did so as Part 1. */
bool claims_cinema_profile(const gpuj2k_image *image);
void coded_close(coded_file *coded);

/* Passes on a report's warnings and error, and says whether the work was done. */
bool note_report(remarks *notes, const gpuj2k_report *report);
/* Says why the library does not take the view. Returns false. */
bool note_view_refusal(const gpuj2k_image *image, const gpuj2k_view *view, remarks *notes);
void note_library_warnings(remarks *notes, uint32_t warnings);

typedef struct { /* what a view decodes to */
    gpuj2k_pixels pixels;
    gpuj2k_plane *planes; /* always describes the channels, but holds them only if is_planar */
    bool is_planar;
    uint64_t bytes;
    void *memory;
    recycler *buffers; /* where the memory is to come from; may be NULL */
} frame;

bool frame_describe(frame *described, const gpuj2k_image *image, const gpuj2k_view *view,
                    remarks *notes);
void frame_make_planar(frame *described);
/* Makes it planar if interleaving would lose a channel's subsampling. */
void frame_keep_planes_apart(frame *described);
bool frame_allocate(frame *described, uint64_t max_bytes, remarks *notes);
void frame_free(frame *described);

/* A channel's size and type, whether or not it has a plane of its own. */
gpuj2k_plane channel_of(const gpuj2k_pixels *pixels, uint32_t channel);
static inline const char *backend_name(uint32_t backend) {
    return backend == GPUJ2K_CUDA ? "cuda" : "cpu";
}
static inline uint64_t count_samples(const gpuj2k_pixels *pixels) {
    return (uint64_t)pixels->width * pixels->height * pixels->components;
}

#endif

/* Whole images for tests of the pipelines, with calls that assert through Criterion. A picture
 * is the public planes themselves, so that a test can change any field before the library sees
 * it. The kit draws and compares the samples. */
#ifndef TESTS_SUPPORT_PICTURE_H
#define TESTS_SUPPORT_PICTURE_H

#include "base/list.h"
#include "device/chunk.h"
#include "kit/drawing.h"
#include "model/geometry.h"

enum { MOST_PLANES = 13 };

typedef struct { /* host samples as 32-bit words, whose type says if they are signed */
    uint32_t width, height, count;
    uint32_t colour_space;
    gpuj2k_plane planes[MOST_PLANES];
} picture;

/* Describes planes that are all alike. Change them, and then fill the picture. */
picture picture_of(uint32_t width, uint32_t height, uint32_t count, uint32_t bits, bool is_signed);
void picture_fill(picture *image, const gpuj2k_coding *coding, texture kind, uint64_t seed);
/* A smooth unsigned picture at origin 0. */
picture smooth_picture(uint32_t width, uint32_t height, uint32_t count, uint32_t bits);
/* The same with TEXTURE_SCENE. */
picture scene_picture(uint32_t width, uint32_t height, uint32_t count, uint32_t bits);
/* A filled picture and legal options with no rate target, for either coder and either wavelet. */
picture random_picture(generator *source, uint32_t most_side, gpuj2k_coding *coding);
void picture_free(picture *image);

gpuj2k_pixels picture_pixels(const picture *image);
int32_t picture_sample(const picture *image, uint32_t plane, uint32_t x, uint32_t y);
bool pictures_equal(const picture *a, const picture *b);
double picture_psnr(const picture *a, const picture *b);

/* For GPUJ2K_CUDA, skips the test if there is neither a GPU nor the emulation. */
gpuj2k_codec *test_codec(gpuj2k_backend backend);
/* Appends at any offset. */
gpuj2k_sink list_sink(byte_list *bytes);
gpuj2k_report try_encode(gpuj2k_codec *codec, const picture *image, const gpuj2k_coding *coding,
                         byte_list *file);
byte_list must_encode(gpuj2k_codec *codec, const picture *image, const gpuj2k_coding *coding);
/* The coding needs no struct_size. */
byte_list encode_on_cpu(const picture *image, gpuj2k_coding coding);
byte_list must_transcode(gpuj2k_codec *codec, const byte_list *file, uint32_t flags,
                         uint32_t *warnings);
gpuj2k_image *must_open(const byte_list *file);
/* Zeroed planes for what a view of the image gives. */
picture picture_for_view(const gpuj2k_image *image, const gpuj2k_view *view);
/* On failure the picture is empty. */
gpuj2k_report try_decode(gpuj2k_codec *codec, const byte_list *file, const gpuj2k_view *view,
                         picture *image);
picture must_decode(gpuj2k_codec *codec, const byte_list *file, const gpuj2k_view *view);
/* Decodes on the CPU, and requires the same outcome of CUDA or its emulation, if there is one. */
gpuj2k_report try_decode_everywhere(const byte_list *file, gpuj2k_view view, picture *image);
picture must_decode_everywhere(const byte_list *file, gpuj2k_view view);
bool files_equal(const byte_list *a, const byte_list *b);

/* Runs one job on a queue of the test's own, in strips of about this many samples. */
diagnosis run_in_strips(queue *q, const pipeline *steps, const void *job, uint64_t strip_samples,
                        uint64_t host_bytes);

#endif

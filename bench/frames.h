/* Frames that all differ: one image, shifted cyclically by another odd offset for each. Copies of
 * one frame would flatter a codec, as identical code-blocks in a warp never diverge. */
#ifndef BENCH_FRAMES_H
#define BENCH_FRAMES_H

#include "kit/planar.h"

enum { LEAST_PLAUSIBLE_PSNR = 25 }; /* in dB: no lossy row of a working codec comes near it */

/* All pictures here are packed and interleaved, and own their data. */
gpuj2k_pixels picture_from_file(const char *path);
/* Any rectangle of the endlessly repeated source. */
gpuj2k_pixels picture_cut(const gpuj2k_pixels *source, uint32_t x, uint32_t y, uint32_t width,
                          uint32_t height);
gpuj2k_pixels picture_frame(const gpuj2k_pixels *source, size_t index);
/* Gives up if it cannot. */
void picture_to_file(const gpuj2k_pixels *image, const char *path);
/* Turns interleaved samples into consecutive planes, or back. */
void picture_reorder(const gpuj2k_pixels *shape, uint8_t *to, const uint8_t *from, bool to_planes);
distance picture_distance(const gpuj2k_pixels *expected, const void *samples);
double picture_psnr(const gpuj2k_pixels *expected, distance error);

static inline size_t sample_bytes(const gpuj2k_pixels *shape) { return shape->bits <= 8 ? 1 : 2; }

#endif

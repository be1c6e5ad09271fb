/* Digital cinema's colours and the IMF profiles, apart from coding. The rules of gpuj2k.h hold. */
#ifndef GPUJ2K_CINEMA_H
#define GPUJ2K_CINEMA_H

#include "gpuj2k.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What gpuj2k_coding.xyz_from and gpuj2k_view.xyz_to do, with the same results, but in place and on
 * the calling thread. A pixel is three samples of `bits` bits, from 1 to 16, in host memory. The
 * first call leaves 12 bits, and the second keeps the depth. A sample that is too large for its
 * depth gives GPUJ2K_E_ARGUMENT. */
GPUJ2K_API gpuj2k_status gpuj2k_rgb_to_xyz(gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels,
                                           uint32_t count);
GPUJ2K_API gpuj2k_status gpuj2k_xyz_to_rgb(gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels,
                                           uint32_t count);

/* The ICC profile that marks X'Y'Z' in a file with boxes. Gives its size, or 0 when out of memory,
 * and copies it if it fits. */
GPUJ2K_API size_t gpuj2k_get_xyz_profile(void *to, size_t capacity);

/* The parts of an IMF profile's number, in gpuj2k_coding.profile and gpuj2k_info.capabilities. */
#define GPUJ2K_IMF_PROFILE(number) ((number) & ~0xFFU)
#define GPUJ2K_IMF_MAIN_LEVEL(number) ((number) % 16U)
#define GPUJ2K_IMF_SUB_LEVEL(number) ((number) / 16U % 16U)
#define GPUJ2K_IS_IMF(number)                                                                      \
    ((number) >= GPUJ2K_PROFILE_IMF_2K &&                                                          \
     GPUJ2K_IMF_PROFILE(number) <= GPUJ2K_PROFILE_IMF_8K_REVERSIBLE)

/* Whether the image's main header and tile-parts keep the rules of the IMF profile that its Rsiz
 * names, and its levels hold it at the frame rate, unless that is 0. If not, the status is
 * GPUJ2K_E_CORRUPT and the report gives the first rule that is broken. */
GPUJ2K_API gpuj2k_status gpuj2k_check_imf(const gpuj2k_image *image, double frame_rate,
                                          gpuj2k_report *report);

#ifdef __cplusplus
}
#endif
#endif

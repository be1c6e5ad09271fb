/* The digital cinema profiles (T.800 A.10.1), for encoding and for transcoding, and their X'Y'Z'.
 * The functions that take a profile take those of IMF too. */
#ifndef ENCODER_CINEMA_H
#define ENCODER_CINEMA_H

#include "container/codestream/imf.h"
#include "encoder/file/parameters.h"

/* 250 Mbit/s for the codestream and 200 for a component, at 24 frames a second. A 2K frame for 48
 * has half of each. In a 4K frame the second cap is on the 2K image in each component. */
enum { CINEMA_FRAME_BYTES = 1302083, CINEMA_COMPONENT_BYTES = 1041666, CINEMA_COMPONENTS = 3 };

/* Gives options that name a profile its caps, where their own are absent or larger. */
bool cinema_complete_options(gpuj2k_coding *coding, diagnosis *why);
/* For gpuj2k_coding.xyz_from, once the inputs have been read: the components become X'Y'Z'. */
bool cinema_read_rgb(encode_parameters *parameters, uint32_t rgb, arena *memory, diagnosis *why);
/* The first rule that the headers break, in words that follow "needs", or NULL. */
const char *cinema_fault(const file_plan *file, uint32_t profile);
/* For a file without a fault: sets Rsiz, and the POC of a 4K frame. */
bool cinema_claim(file_plan *file, uint32_t profile, arena *memory, diagnosis *why);

static inline const char *cinema_name(uint32_t profile) {
    if (GPUJ2K_IS_IMF(profile))
        return imf_name(profile);
    return profile == GPUJ2K_PROFILE_CINEMA_4K ? "the 4K cinema profile" : "the 2K cinema profile";
}

#endif

/* OpenJPH, from memory to memory. Its commands misread signed samples; its library does not. */
#ifndef CONFORMANCE_SUPPORT_OPENJPH_PEER_H
#define CONFORMANCE_SUPPORT_OPENJPH_PEER_H

#include <gpuj2k/gpuj2k.h>

#ifdef __cplusplus
extern "C" {
#endif
#include "kit/planar.h"

/* NULL if the build found no OpenJPH, in which case the other calls fail. */
const char *openjph_version(void);
/* Writes what ojph_compress does with -qstep step or, if the step is 0, with -reversible true.
 * The channels must be of one size. The layout, if any, gives tiles, blocks, precincts and order.
 * On failure, these leave the result empty. */
bool openjph_encode(const planar *image, double step, const gpuj2k_coding *layout,
                    byte_array *stream, phrase *why);
bool openjph_decode(byte_array stream, planar *image, phrase *why);

static inline bool openjph_decodes_to(byte_array stream, const planar *expected, uint32_t tolerance,
                                      phrase *why) {
    planar decoded;
    if (!openjph_decode(stream, &decoded, why))
        return false;
    const bool is_close = planar_matches(&decoded, expected, tolerance, why);
    planar_free(&decoded);
    return is_close || fail_because(why, "as OpenJPH decodes it, %s", why->chars);
}

#ifdef __cplusplus
}
#endif
#endif

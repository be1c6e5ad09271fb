#include "conformance/support/openjph_peer.h"

static bool say_absent(phrase *why) {
    return fail_because(why, "built without OpenJPH; see scripts/fetch-peers");
}

const char *openjph_version(void) { return NULL; }

bool openjph_encode(const planar *image, double step, const gpuj2k_coding *layout,
                    byte_array *stream, phrase *why) {
    (void)image, (void)step, (void)layout;
    *stream = (byte_array){0};
    return say_absent(why);
}

bool openjph_decode(byte_array stream, planar *image, phrase *why) {
    (void)stream;
    *image = (planar){0};
    return say_absent(why);
}

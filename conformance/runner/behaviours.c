#include "conformance/runner/behaviours.h"

static bool is_refused_as_truncated(subject *ours, byte_array stream, phrase *why) {
    planar image;
    if (subject_decode(ours, stream, NULL, &image, why)) {
        planar_free(&image);
        return fail_because(why, "a cut stream was decoded without an error");
    }
    return ours->report.status == GPUJ2K_E_TRUNCATED;
}

static bool gives_partial_image(subject *ours, byte_array stream, phrase *why) {
    const gpuj2k_view view = {.struct_size = sizeof view, .flags = GPUJ2K_ACCEPT_PARTIAL};
    planar image;
    if (!subject_decode(ours, stream, &view, &image, why))
        return false;
    const bool is_whole_size = image.width == 67 && image.height == 53 && image.count == 3;
    planar_free(&image);
    if (!is_whole_size)
        return fail_because(why, "the partial image is not 67x53x3");
    return (ours->report.status == GPUJ2K_PARTIAL && ours->report.warnings & GPUJ2K_W_TRUNCATED) ||
           fail_because(why, "not reported as partial with a warning of truncation");
}

static bool reports_alpha(subject *ours, byte_array stream, phrase *why) {
    gpuj2k_image *image = open_stream(stream, &ours->report);
    if (!image)
        return fail_because(why, "%s", ours->report.message);
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    const gpuj2k_status status = gpuj2k_get_shape(image, NULL, &shape, NULL);
    gpuj2k_close(image);
    return (status == GPUJ2K_OK && shape.components == 4 && shape.alpha != GPUJ2K_ALPHA_NONE) ||
           fail_because(why, "the fourth channel is not reported as alpha");
}

static bool survives_encoding(subject *ours, byte_array stream, phrase *why) {
    planar image;
    byte_array again = {0};
    const bool has_survived = subject_decode(ours, stream, NULL, &image, why) &&
                              subject_encode(ours, &image, NULL, &again, why) &&
                              subject_decodes_to(ours, again, NULL, &image, 0, why);
    planar_free(&image);
    bytes_free(&again);
    return has_survived;
}

const behaviour FIELD_BEHAVIOURS[] = {
    {"part1/truncated_mid_packet.j2k", "refused as truncated", is_refused_as_truncated},
    {"part1/truncated_mid_packet.j2k", "a partial image on request", gives_partial_image},
    {"part1/rgba.jp2", "reports its alpha channel", reports_alpha},
    {"part1/noise16.j2k", "encodes again, though it grows", survives_encoding},
    {"ht/prefix_reduce1_ht.j2c", "refused as truncated at full size", is_refused_as_truncated},
};
const size_t FIELD_BEHAVIOUR_COUNT = LENGTH_OF(FIELD_BEHAVIOURS);

/* Full, region and partial decoding. The fastest CPU code must agree with the plain code, and a
 * region with the same part of the whole. */
#include "tests/fuzz/fuzzing.h"

/* A region cannot see a fault in the part of a length index that it only steps over. */
static void compare_with_whole(subject *ours, byte_array stream, const gpuj2k_view *view,
                               const planar *region) {
    const uint32_t unseen = ~ours->report.warnings & GPUJ2K_W_BAD_LENGTH_INDEX;
    gpuj2k_view everything = *view;
    everything.x = everything.y = everything.width = everything.height = 0;
    planar whole;
    phrase why = {0};
    gpuj2k_coding coding;
    if (subject_decode(ours, stream, &everything, &whole, &why) &&
        ours->report.status == GPUJ2K_OK && !(ours->report.warnings & unseen) &&
        read_coding(stream, &coding)) {
        planar expected = planar_crop_to_view(&whole, &coding, view);
        require(planar_matches(region, &expected, 0, &why), "a region is a crop", &why);
        planar_free(&expected);
    }
    planar_free(&whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject *ours = fuzz_subject(GPUJ2K_CPU);
    fuzz_input input = fuzz_input_split(data, size);
    uint32_t component = 0;
    const gpuj2k_view view = view_of_control(input.control, &component);
    planar image;
    phrase why = {0};
    if (!subject_decode(ours, input.stream, &view, &image, &why))
        require_clean_refusal(&ours->report, &why);
    else if (ours->report.status == GPUJ2K_OK && view.width && view.height && view.reduce < 16 &&
             !view.resize_width && !view.resize_height)
        compare_with_whole(ours, input.stream, &view, &image);
    planar_free(&image);
    bytes_free(&input.stream);
    return 0;
}

/* The real kernels, through tests/simt, against the CPU: decoding, then encoding what came out. */
#include "tests/fuzz/fuzzing.h"

enum { ALSO_ENCODE = 1 << 3, AS_HT = 1 << 4, WITH_CAP = 1 << 5 }; /* beside the view's flags */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject *ours = fuzz_subject(GPUJ2K_CUDA);
    fuzz_input input = fuzz_input_split(data, size);
    if (input.control.filter == GPUJ2K_FILTER_FAST_BICUBIC) /* may differ from the CPU's */
        input.control.filter = GPUJ2K_FILTER_BICUBIC;
    uint32_t component = 0;
    const gpuj2k_view view = view_of_control(input.control, &component);
    const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                  .flags = input.control.flags & AS_HT ? GPUJ2K_HT : 0,
                                  .target_bytes = input.control.flags & WITH_CAP ? size : 0};
    planar image;
    byte_array again = {0};
    phrase why = {0};
    if (!subject_decode(ours, input.stream, &view, &image, &why) ||
        (input.control.flags & ALSO_ENCODE && !subject_encode(ours, &image, &coding, &again, &why)))
        require_clean_refusal(&ours->report, &why);
    planar_free(&image);
    bytes_free(&again);
    bytes_free(&input.stream);
    return 0;
}

/* Whatever is transcoded must decode to the samples that it did before. */
#include "tests/fuzz/fuzzing.h"

static const uint32_t FORMS[] = {0, GPUJ2K_HT, GPUJ2K_KEEP_LAYERS, GPUJ2K_HT | GPUJ2K_KEEP_LAYERS,
                                 GPUJ2K_HT | GPUJ2K_KEEP_LAYERS | GPUJ2K_HT_SETS};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject *ours = fuzz_subject(GPUJ2K_CPU);
    fuzz_input input = fuzz_input_split(data, size);
    planar before = {0};
    byte_array result = {0};
    phrase why = {0};
    if (!subject_transcode(ours, input.stream, FORMS[input.control.flags % LENGTH_OF(FORMS)],
                           &result, &why))
        require_clean_refusal(&ours->report, &why);
    else if (subject_decode(ours, input.stream, NULL, &before, &why))
        require(subject_decodes_to(ours, result, NULL, &before, 0, &why) ||
                    ours->report.status == GPUJ2K_E_LIMIT,
                "no sample changes", &why);
    planar_free(&before);
    bytes_free(&result);
    bytes_free(&input.stream);
    return 0;
}

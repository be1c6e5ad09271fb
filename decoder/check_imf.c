/* gpuj2k_check_imf: an open image against the rules that the encoder keeps. */
#include <inttypes.h>

#include "base/sized.h"
#include "container/codestream/imf.h"
#include "decoder/image.h"

static bool has_part_for_each_component(codestream *stream, diagnosis *why) {
    const part_index *index = codestream_parts(stream, true, why);
    bool has = index != NULL;
    for (uint32_t tile = 0; has && tile < tile_count(&stream->size); tile++) {
        size_t count = 0;
        (void)parts_of_tile(index, tile, &count);
        has = count == stream->size.component_count;
    }
    return has;
}

static bool keeps_rates(const gpuj2k_image *image, double frame_rate, diagnosis *why) {
    const image_size *size = &image->stream->size;
    const uint64_t bytes = image->file.codestream.end - image->file.codestream.start;
    const uint64_t cap = imf_frame_bytes(size->capabilities, frame_rate);
    uint64_t samples = 0;
    for (uint32_t c = 0; c < size->component_count; c++)
        samples += rect_area(component_area(size, size->area, c));
    return imf_holds_samples(size->capabilities, samples, frame_rate, why) &&
           (!cap || bytes <= cap ||
            fail(why, GPUJ2K_E_CORRUPT,
                 "IMF's sub level %u allows %" PRIu64 " bytes in a frame, and it has %" PRIu64,
                 GPUJ2K_IMF_SUB_LEVEL(size->capabilities), cap, bytes));
}

static bool keeps_rules(const gpuj2k_image *image, double frame_rate, diagnosis *why) {
    codestream *stream = image->stream;
    const uint32_t profile = stream->size.capabilities;
    if (!GPUJ2K_IS_IMF(profile))
        return fail(why, GPUJ2K_E_CORRUPT, "its Rsiz of 0x%04X names no IMF profile", profile);
    const file_plan file = {.size = stream->size,
                            .coding = stream->coding,
                            .tile_parts = has_part_for_each_component(stream, why)
                                              ? GPUJ2K_PARTS_BY_COMPONENT
                                              : GPUJ2K_PARTS_NONE,
                            .has_part_lengths = stream->has_part_lengths};
    const char *fault = stream->has_packed_headers ? "packet headers that are not packed"
                                                   : imf_fault(&file, profile);
    return fault ? fail(why, GPUJ2K_E_CORRUPT, "%s needs %s", imf_name(profile), fault)
                 : frame_rate == 0 || keeps_rates(image, frame_rate, why);
}

gpuj2k_status gpuj2k_check_imf(const gpuj2k_image *image, double frame_rate,
                               gpuj2k_report *report) {
    diagnosis why = {0};
    if (!image || !(frame_rate == 0 || frame_rate >= 1))
        record_error(&why, GPUJ2K_E_ARGUMENT,
                     "it takes an image, and a frame rate of 0 or at least 1");
    else if (!keeps_rules(image, frame_rate, &why) && why.status == GPUJ2K_E_ARGUMENT)
        why.status = GPUJ2K_E_CORRUPT; /* the fault is the file's, and not the caller's */
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

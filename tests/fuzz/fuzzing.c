#include "tests/fuzz/fuzzing.h"

#include <string.h>

fuzz_input fuzz_input_split(const uint8_t *data, size_t size) {
    fuzz_input input = {0};
    if (size >= sizeof input.control) {
        size -= sizeof input.control;
        memcpy(&input.control, data + size, sizeof input.control);
    }
    input.stream = (byte_array){memcpy(reallocate(NULL, size), data, size), size};
    return input;
}

gpuj2k_view view_of_control(control_bytes control, uint32_t *component) {
    *component = control.component / 2;
    return (gpuj2k_view){.struct_size = sizeof(gpuj2k_view),
                         .flags = control.flags & (GPUJ2K_ACCEPT_PARTIAL | GPUJ2K_RAW_COMPONENTS |
                                                   GPUJ2K_FOR_DISPLAY),
                         .x = control.x,
                         .y = control.y,
                         .width = control.width,
                         .height = control.height,
                         .reduce = control.reduce,
                         .layers = control.layers,
                         .component_count = control.component % 2,
                         .components = control.component % 2 ? component : NULL,
                         .resize_width = control.resize_width,
                         .resize_height = control.resize_height,
                         .filter = control.filter % 32,
                         .xyz_to = control.filter / 32,
                         .sign = control.meaning % 4,
                         .colour_space = control.meaning / 4};
}

subject *fuzz_subject(gpuj2k_backend second) {
    static subject ours;
    if (ours.count)
        return &ours;
    gpuj2k_config config = {.backend = GPUJ2K_CPU,
                            .threads = 1,
                            .cpu_level = GPUJ2K_CPU_PLAIN,
                            .max_samples = second == GPUJ2K_CUDA ? 1 << 13 : 1 << 16,
                            .max_work_items = second == GPUJ2K_CUDA ? 1 << 11 : 1 << 14,
                            .max_host_bytes = 1 << 29,
                            .max_device_bytes = 1 << 29};
    ours.codecs[ours.count++] = create_codec(config);
    config.backend = second;
    config.cpu_level = GPUJ2K_CPU_BEST;
    ours.codecs[ours.count++] = create_codec(config);
    return &ours;
}

void require(bool holds, const char *claim, const phrase *why) {
    if (holds)
        return;
    fprintf(stderr, "It is not true that %s: %s\n", claim, why ? why->chars : "");
    abort();
}

void require_clean_refusal(const gpuj2k_report *report, const phrase *why) {
    require(report->status < 0 && report->status >= GPUJ2K_E_LIMIT, "the input is at fault", why);
    require(*report->message, "the error has a message", why);
}

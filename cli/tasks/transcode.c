/* From one block coder to the other. */
#include "cli/tasks/task.h"

static bool keep_transcoded(task *self) {
    self->output_bytes = self->report.bytes;
    return keep_output(self);
}

static bool transcode(task *self) {
    self->job.transcode =
        (gpuj2k_transcode_job){.struct_size = sizeof(gpuj2k_transcode_job),
                               .flags = self->asked->coding.flags & (GPUJ2K_HT | GPUJ2K_BOXED),
                               .image = self->coded.image,
                               .to = &self->sink};
    return open_sink(self, 0) && await(self, AWAIT_TRANSCODE, keep_transcoded);
}

bool begin_transcode(task *self) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    if (!open_coded_input(self))
        return false;
    (void)gpuj2k_get_info(self->coded.image, &info);
    const gpuj2k_pixels shape = {
        .width = info.width, .height = info.height, .components = info.components};
    return await_memory(self, &shape, 2 * self->coded.file.size, transcode);
}

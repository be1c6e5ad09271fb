/* transcode --verify: both files are decoded, a band of rows at a time, and must give the same
 * samples. The same is done to a file that --skip-existing would leave. */
#include "cli/tasks/task.h"

enum { BAND_STEP = 1024 }; /* rows; so that few code-blocks are decoded for two bands */

static uint32_t rows_of_band(const task *self) {
    uint32_t rows = self->height;
    const uint64_t row_bytes = self->decoding.decoded.bytes / self->height + 1;
    while (rows > 1 && is_large(self->asked, 2 * rows * row_bytes))
        rows = rows > 2 * BAND_STEP ? rows / 2 / BAND_STEP * BAND_STEP : rows / 2;
    return rows;
}

static bool await_band(task *self, const coded_file *coded, frame *band, task_step *then) {
    frame_free(band);
    if (!frame_describe(band, coded->image, &self->check_view, &self->notes))
        return false;
    frame_make_planar(band);
    band->buffers = self->pinned;
    return frame_allocate(band, self->asked->memory_limit, &self->notes) &&
           await_decode(self, coded, &self->check_view, &band->pixels, then);
}

static bool reject(task *self, const char *why) {
    if (self->output)
        return refuse(&self->notes, "verification failed: the file %s", why);
    return forget_existing(self) && start_transcoding(self);
}

static task_step decode_next_band;

static bool compare_bands(task *self) {
    for (uint32_t c = 0; c < self->components; c++) {
        const gpuj2k_plane *before = &self->original.planes[c], *after = &self->check.planes[c];
        if (before->size != after->size || memcmp(before->data, after->data, before->size) != 0)
            return reject(self, "decodes to other samples");
    }
    self->check_view.y += self->check_view.height;
    if (self->check_view.y < self->height)
        return decode_next_band(self);
    self->errors.samples = self->samples;
    return !self->output || keep_output(self);
}

static bool decode_written_band(task *self) {
    return await_band(self, &self->written, &self->check, compare_bands);
}

static bool decode_next_band(task *self) {
    const uint32_t rows = rows_of_band(self), left = self->height - self->check_view.y;
    self->check_view.height = rows < left ? rows : left;
    return await_band(self, &self->coded, &self->original, decode_written_band);
}

static bool has_same_metadata(const task *self) {
    return self->metadata.struct_size ? coded_has_metadata(&self->written, &self->metadata)
                                      : coded_has_boxes_of(&self->written, &self->coded);
}

bool begin_verify_transcoding(task *self) {
    if (!open_written(self))
        return false;
    self->check_view =
        (gpuj2k_view){sizeof(gpuj2k_view), .flags = GPUJ2K_RAW_COMPONENTS, .width = self->width};
    return coded_has_components(&self->written, &self->decoding.decoded.pixels) &&
                   has_same_metadata(self)
               ? decode_next_band(self)
               : reject(self, "has another size, depth or metadata");
}

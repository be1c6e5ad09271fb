/* --verify: the file is decoded and compared with its source before it gets its name. */
#include "cli/tasks/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void tally(error_tally *errors, const void *source, const void *decoded, size_t count,
                  uint32_t sample_type, uint32_t bits) {
    errors->samples += count;
    if (!memcmp(source, decoded, count * sample_type_bytes(sample_type)))
        return;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double error = sample_at(source, i, sample_type) - sample_at(decoded, i, sample_type);
        sum += error * error;
    }
    const double range = ldexp(1, (int)bits) - 1;
    errors->squared_error += sum / (range * range);
}

double verified_psnr(const task *self) {
    return 10 * log10((double)self->errors.samples / self->errors.squared_error);
}

/* The encoder only estimates the PSNR, so a small miss is to be expected. */
static void warn_of_missed_psnr(task *self) {
    const double tolerance = 0.5;
    const number_list *targets = &self->asked->targets;
    const double wanted = targets->values[targets->count - 1], measured = verified_psnr(self);
    if (measured < wanted - tolerance)
        note_warning(&self->notes, "its PSNR is %.2f dB, short of the %g of --psnr", measured,
                     wanted);
}

static bool give_verdict(task *self) {
    if (is_lossless(&self->coding) && self->errors.squared_error > 0)
        return refuse(&self->notes, "verification failed: the file decodes to other samples");
    if (self->asked->target == TARGET_PSNR)
        warn_of_missed_psnr(self);
    return keep_output(self);
}

static bool compare_whole(task *self) {
    const gpuj2k_pixels *source = &self->source;
    if (!source->planes)
        tally(&self->errors, source->data, self->check.memory, count_samples(source),
              source->sample_type, source->bits);
    for (uint32_t c = 0; source->planes && c < source->components; c++) {
        const gpuj2k_plane *plane = &source->planes[c];
        tally(&self->errors, plane->data, self->check.planes[c].data,
              (size_t)plane->width * plane->height, plane->sample_type, plane->bits);
    }
    return give_verdict(self);
}

static int compare_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    task *self = user;
    const gpuj2k_pixels *source = &self->source;
    const blob *row = &self->check_rows;
    for (uint32_t i = 0; i < rows; i++) {
        if (read_source_rows(self, y + i, 1, row->data) != 0)
            return -1;
        tally(&self->errors, row->data, (const uint8_t *)from + i * row->size,
              (size_t)source->width * source->components, source->sample_type, source->bits);
    }
    return 0;
}

static bool open_written(task *self) {
    coded_file *written = &self->written;
    if (self->sink.data)
        written->file = (input_file){.data = self->sink.data, .size = self->output_bytes};
    else if (!output_read_back(self->output, &written->file))
        return false;
    self->view = (gpuj2k_view){.struct_size = sizeof(gpuj2k_view), .flags = GPUJ2K_RAW_COMPONENTS};
    return coded_open(written, self->codec, &self->notes) &&
           frame_describe(&self->check, written->image, &self->view, &self->notes);
}

static bool has_shape_of(const frame *check, const gpuj2k_pixels *source) {
    bool is_same = check->pixels.components == source->components;
    for (uint32_t c = 0; is_same && c < source->components; c++) {
        const gpuj2k_plane *got = &check->planes[c];
        const gpuj2k_plane wanted = channel_of(source, c);
        is_same = got->width == wanted.width && got->height == wanted.height &&
                  got->bits == wanted.bits && got->sample_type == wanted.sample_type;
    }
    return is_same;
}

bool begin_verify(task *self) {
    frame *check = &self->check;
    if (!open_written(self))
        return false;
    if (!has_shape_of(check, &self->source))
        return refuse(&self->notes, "verification failed: the file has another size or depth");
    if (self->source.planes)
        frame_make_planar(check);
    if (!self->reader)
        return frame_allocate(check, self->asked->memory_limit, &self->notes) &&
               await_decode(self, &self->written, &check->pixels, compare_whole);
    self->check_rows.size = shape_row_bytes(reader_shape(self->reader));
    self->check_rows.data = allocate_samples(self->check_rows.size, &self->notes);
    check->pixels.user = self;
    check->pixels.write_rows = compare_rows;
    return self->check_rows.data &&
           await_decode(self, &self->written, &check->pixels, give_verdict);
}

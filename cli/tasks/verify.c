/* --verify: the file is decoded and compared with its source before it gets its name. The same is
 * done to a file that --skip-existing would leave. */
#include "cli/tasks/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `count` pixels of `channel_count` interleaved channels. */
static void tally(task *self, const void *source, const void *decoded, size_t count,
                  uint32_t sample_type, const gpuj2k_channel *channels, uint32_t channel_count) {
    error_tally *errors = &self->errors;
    const uint32_t max_error = self->asked->coding.max_error;
    const bool is_same =
        !memcmp(source, decoded, count * channel_count * sample_type_bytes(sample_type));
    for (uint32_t c = 0; c < channel_count; c++) {
        double sum = 0, largest = 0;
        for (size_t i = c; !is_same && i < count * channel_count; i += channel_count) {
            const double error =
                (double)(sample_at(source, i, sample_type) - sample_at(decoded, i, sample_type));
            sum += error * error;
            largest = fmax(largest, fabs(error));
        }
        const double range = ldexp(1, (int)channels[c].bits) - 1;
        const bool is_exact = channels[c].flags & GPUJ2K_CHANNEL_EXACT;
        errors->has_inexact |= is_exact ? sum > 0 : max_error && largest > max_error;
        errors->samples += is_exact ? 0 : count;
        errors->squared_error += sum / (range * range);
    }
}

double verified_psnr(const task *self) {
    return 10 * log10((double)self->errors.samples / self->errors.squared_error);
}

/* A size cap outranks a PSNR, and so does what a stated wavelet can hold. */
static void warn_of_missed_psnr(task *self) {
    const number_list *targets = &self->asked->targets;
    const double wanted = targets->values[targets->count - 1], measured = verified_psnr(self);
    if (measured < wanted)
        note_warning(&self->notes, "its PSNR is %.2f dB, short of the %g of --psnr", measured,
                     wanted);
}

bool check_nothing_is_lost(task *self) {
    const remarks *notes = &self->notes;
    return !self->asked->verify || !notes->has_loss ||
           refuse(&self->notes,
                  "verification failed: the output would not hold all that the input "
                  "does; %s",
                  !notes->has_needed_loss       ? "--strip accepts that"
                  : self->asked->meaning.strips ? "--samples-only accepts that"
                                                : "--strip with --samples-only accepts that");
}

static bool is_of_existing(const task *self) { return !self->output; }

bool forget_existing(task *self) {
    self->is_skipped = false;
    if (!(self->asked->output_form.output_flags & OUTPUT_OVERWRITES))
        return refuse_existing(self->file->output, "is not a copy of this input", &self->notes);
    coded_close(&self->written);
    frame_free(&self->check);
    self->errors = (error_tally){0};
    return true;
}

static bool reject_existing(task *self) { return forget_existing(self) && start_encoding(self); }

static bool give_verdict(task *self) {
    const bool differs =
        self->errors.has_inexact || (!asks_for_loss(self->asked) && self->errors.squared_error > 0);
    if (is_of_existing(self))
        return !differs || reject_existing(self);
    if (differs)
        return refuse(&self->notes, "verification failed: the file decodes to other samples");
    if (self->asked->target == TARGET_PSNR)
        warn_of_missed_psnr(self);
    return keep_output(self);
}

static bool compare_whole(task *self) {
    const gpuj2k_pixels *source = &self->source;
    if (!source->planes)
        tally(self, source->data, self->check.memory, (size_t)source->width * source->height,
              source->sample_type, source->channels, source->components);
    for (uint32_t c = 0; source->planes && c < source->components; c++) {
        const gpuj2k_plane *plane = &source->planes[c];
        tally(self, plane->data, self->check.planes[c].data, (size_t)plane->width * plane->height,
              plane->sample_type, &source->channels[c], 1);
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
        tally(self, row->data, (const uint8_t *)from + i * row->size, source->width,
              source->sample_type, source->channels, source->components);
    }
    return 0;
}

bool open_written(task *self) {
    coded_file *written = &self->written;
    coded_close(written);
    if (self->sink.data)
        written->file = (input_file){.data = self->sink.data, .size = self->output_bytes};
    else if (!(is_of_existing(self) ? input_open(self->file->output, self->asked->memory_limit,
                                                 &written->file, &self->notes)
                                    : output_read_back(self->output, &written->file)))
        return false;
    return coded_open(written, self->codec, &self->notes);
}

bool begin_verify(task *self) {
    frame *check = &self->check;
    self->check_view = (gpuj2k_view){sizeof(gpuj2k_view), .flags = GPUJ2K_RAW_COMPONENTS};
    if (!open_written(self) ||
        !frame_describe(check, self->written.image, &self->check_view, &self->notes))
        return false;
    if (!coded_has_components(&self->written, &self->source) ||
        !coded_has_metadata(&self->written, &self->metadata))
        return is_of_existing(self)
                   ? reject_existing(self)
                   : refuse(&self->notes,
                            "verification failed: the file has another size, depth or metadata");
    if (self->source.planes)
        frame_make_planar(check);
    if (!self->is_in_strips)
        return frame_allocate(check, self->asked->memory_limit, &self->notes) &&
               await_decode(self, &self->written, &self->check_view, &check->pixels, compare_whole);
    self->check_rows.size = shape_row_bytes(&self->rows.to);
    if (!self->check_rows.data)
        self->check_rows.data = allocate_samples(self->check_rows.size, &self->notes);
    check->pixels.user = self;
    check->pixels.write_rows = compare_rows;
    return self->check_rows.data &&
           await_decode(self, &self->written, &self->check_view, &check->pixels, give_verdict);
}

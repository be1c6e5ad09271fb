/* The end of a task: what the user is told, and what is given back. */
#include "cli/tasks/task.h"
#include "cli/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static cJSON *start_json(const planned_file *file, const char *status) {
    cJSON *line = cJSON_CreateObject();
    json_add_text(line, "input", file->input);
    json_add_text(line, "output", file->output);
    json_add_text(line, "status", status);
    return line;
}

static void print_json(const task *self, bool worked) {
    cJSON *line = start_json(self->file, worked ? "ok" : "failed");
    if (worked) {
        json_add_text(line, "backend", backend_name(self->backend));
        (void)cJSON_AddNumberToObject(line, "width", self->width);
        (void)cJSON_AddNumberToObject(line, "height", self->height);
        (void)cJSON_AddNumberToObject(line, "components", self->components);
        if (self->output_bytes)
            (void)cJSON_AddNumberToObject(line, "bytes", (double)self->output_bytes);
        (void)cJSON_AddNumberToObject(line, "seconds",
                                      round((seconds_now() - self->started) * 1e6) / 1e6);
        (void)cJSON_AddBoolToObject(line, "partial", self->report.status == GPUJ2K_PARTIAL);
        if (self->errors.samples) /* infinity becomes null */
            (void)cJSON_AddNumberToObject(line, "psnr", verified_psnr(self));
    }
    add_remarks_to_json(line, &self->notes);
    json_print(line);
}

static void print_timings(const task *self) {
    char size[48] = "", check[48] = "";
    if (self->output_bytes)
        (void)snprintf(size, sizeof size, ", %ju bytes", (uintmax_t)self->output_bytes);
    if (self->errors.squared_error > 0)
        (void)snprintf(check, sizeof check, ", verified at %.2f dB", verified_psnr(self));
    else if (self->errors.samples)
        (void)snprintf(check, sizeof check, ", verified as identical");
    say("%s -> %s: %ux%ux%u%s%s, back end %s, %.1f ms coding, %.1f ms in all", self->file->input,
        self->file->output, self->width, self->height, self->components, size, check,
        backend_name(self->backend), self->coding_seconds * 1e3,
        (seconds_now() - self->started) * 1e3);
}

static void release(task *self) {
    if (self->writer)
        (void)writer_close(self->writer);
    if (self->planar)
        (void)planar_close(self->planar, false);
    (void)output_close(self->scratch, false);
    if (self->reader)
        reader_close(self->reader, NULL);
    coded_close(&self->written);
    (void)output_close(self->output, false);
    frame_free(&self->check);
    frame_free(&self->decoded);
    free(self->check_rows.data);
    free(self->sink.data);
    free(self->layer_bytes);
    boxes_free(&self->boxes);
    metadata_free(&self->metadata);
    picture_free(&self->loaded);
    coded_close(&self->coded);
}

void task_end(task *self, bool worked) {
    const settings *asked = self->asked;
    release(self);
    if (worked)
        self->notes.error[0] = '\0';
    else
        note_error(&self->notes, "it failed for a reason that is not known");
    if (self->report.status == GPUJ2K_E_TRUNCATED && asked->command == COMMAND_DECODE &&
        !(asked->view.flags & GPUJ2K_ACCEPT_PARTIAL))
        add_advice(&self->notes, "--partial gives what the file holds");
    tell_remarks(self->file->input, &self->notes, asked->quiet);
    if (asked->json)
        print_json(self, worked);
    if (worked && asked->verbose && !asked->quiet)
        print_timings(self);
    progress_count(self->meter, worked ? FILE_DONE : FILE_FAILED,
                   self->file->size - self->counted_size);
    free(self);
}

void report_skipped(const settings *asked, const planned_file *file) {
    if (asked->json) {
        cJSON *line = start_json(file, "skipped");
        add_remarks_to_json(line, &(remarks){0});
        json_print(line);
    }
    if (asked->verbose && !asked->quiet)
        say("%s: skipped, as %s exists", file->input, file->output);
}

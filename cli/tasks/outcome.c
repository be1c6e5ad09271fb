/* The end of a task: what the user is told, and what is given back. */
#include "cli/messages/text.h"
#include "cli/tasks/task.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void print_json(const task *self, bool worked) {
    cJSON *line = cJSON_CreateObject();
    json_add_text(line, "input", self->file->input);
    if (self->member.from)
        (void)cJSON_AddNumberToObject(line, self->member.page ? "page" : "frame",
                                      (double)self->member.number);
    json_add_text(line, "output", self->file->output);
    json_add_text(line, "status", !worked ? "failed" : self->is_skipped ? "skipped" : "ok");
    if (worked && !self->is_skipped) {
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

static void print_skipping(const task *self) {
    say("%s: skipped, as %s exists", self->file->input, self->file->output);
}

static void release(task *self) {
    (void)writer_close(self->writer, false);
    (void)output_close(self->scratch, false);
    reader_close(self->reader);
    coded_close(&self->written);
    (void)output_close(self->output, false);
    frame_free(&self->check);
    frame_free(&self->original);
    input_close(&self->page);
    free(self->check_rows.data);
    free(self->stored_rows.data);
    recycler_give_back(self->sink.data);
    free(self->layer_bytes);
    conversion_free(&self->rows);
    decoding_plan_free(&self->decoding);
    picture_free(&self->loaded);
    coded_close(&self->coded);
}

static void tell_conversion(task *self, bool worked) {
    const settings *asked = self->asked;
    if (self->report.status == GPUJ2K_E_TRUNCATED && asked->command == COMMAND_DECODE &&
        !(asked->view.flags & GPUJ2K_ACCEPT_PARTIAL))
        add_advice(&self->notes, "--partial gives what the file holds");
    char member[PATH_MAX + 32];
    if (self->member.from)
        (void)snprintf(member, sizeof member, "%s, %s %zu",
                       self->member.page ? self->file->input : "standard input",
                       self->member.page ? "page" : "frame", self->member.number);
    tell_remarks(self->member.from ? member : self->file->input, &self->notes, asked->quiet);
    if (asked->json)
        print_json(self, worked);
    if (worked && asked->verbose && !asked->quiet)
        (self->is_skipped ? print_skipping : print_timings)(self);
}

static void tell_and_count(task *self, bool worked) {
    if (worked)
        self->notes.error[0] = '\0';
    else
        note_error(&self->notes, "it failed for a reason that is not known");
    if (self->asked->command == COMMAND_CHECK)
        worked = tell_verdict(self, worked);
    else
        tell_conversion(self, worked);
    progress_count(self->meter,
                   !worked            ? FILE_FAILED
                   : self->is_skipped ? FILE_SKIPPED
                                      : FILE_DONE,
                   self->file->size - self->counted_size);
}

void task_end(task *self, bool worked) {
    release(self);
    if (!self->is_void)
        tell_and_count(self, worked);
    series_member_free(&self->member);
    free(self->found);
    free(self);
}

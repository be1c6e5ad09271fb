#include "cli/tasks/series.h"

#include <stdlib.h>
#include <unistd.h>

enum { PAGE_DIGITS = 4, FRAME_DIGITS = 6 }; /* a million frames are over eleven hours */
enum { RESIDENT_BYTES = 32 << 20 };         /* of a file of pages, after which they are let go */

static char *output_of(const series *self, size_t number) {
    const int needed = snprintf(NULL, 0, "%zu", self->page_count);
    return numbered_path(self->whole->output, number,
                         !self->pages           ? FRAME_DIGITS
                         : needed > PAGE_DIGITS ? needed
                                                : PAGE_DIGITS);
}

/* What is left of a longer series would pass for the end of this one. */
static bool check_nothing_follows(const series *self, size_t count, remarks *notes) {
    char *next = output_of(self, count + 1);
    const bool worked = !next || access(next, F_OK) != 0 ||
                        refuse(notes, "the older %s would be taken for one more; remove it", next);
    free(next);
    return worked;
}

static bool check_outputs(const series *self, remarks *notes) {
    bool worked = check_nothing_follows(self, self->page_count, notes);
    for (size_t number = 1; worked && number <= self->page_count; number++) {
        char *output = output_of(self, number);
        const planned_file *other = output ? plan_find_output(self->plan, output) : NULL;
        worked = !other || refuse(notes, "its page %zu and %s would both become %s", number,
                                  other->input, output);
        free(output);
    }
    return worked;
}

static series *new_series(const run_plan *plan, const planned_file *whole) {
    series *self = malloc(sizeof *self);
    if (self)
        *self = (series){whole, plan, .users = 1};
    return self;
}

series *series_of_pages(const run_plan *plan, const planned_file *whole, input_file *file,
                        remarks *notes) {
    series *self = new_series(plan, whole);
    if (!(self || refuse_memory(notes)) ||
        !list_pages(file, &self->pages, &self->page_count, notes) || !check_outputs(self, notes)) {
        series_release(self);
        return NULL;
    }
    self->file = *file;
    *file = (input_file){0};
    return self;
}

series *series_of_stream(const run_plan *plan, const settings *asked) {
    series *self = new_series(plan, plan->files);
    if (self)
        self->frames = (frame_stream){stdin, .options = reading_options(asked, NULL)};
    return self;
}

void series_release(series *self) {
    if (!self || --self->users)
        return;
    input_close(&self->file);
    free(self->pages);
    free(self);
}

static bool take_page(series *self, series_member *member) {
    if (self->given == self->page_count)
        return false;
    member->page = &self->pages[self->given];
    member->file.first_frame = self->first_frame;
    member->contents = (input_file){self->file.data, .size = self->file.size};
    member->file.size = self->whole->size / self->page_count + 1;
    member->file.input_is_alone |= self->given > 0; /* as in GDAL, sidecars are the first page's */
    self->resident_bytes += self->file.size / self->page_count;
    if (!self->given || self->resident_bytes > RESIDENT_BYTES) {
        input_evict(&self->file);
        self->resident_bytes = 0;
    }
    return true;
}

static bool take_frame(series *self, recycler *buffers, series_member *member, remarks *notes) {
    if (!frame_stream_read(&self->frames, buffers, &member->contents, notes) ||
        member->contents.data)
        return true;
    return !(self->given ? check_nothing_follows(self, self->given, notes)
                         : refuse(notes, "the stream is empty"));
}

bool series_next(series *self, recycler *buffers, series_member *member, remarks *notes) {
    *member = (series_member){.file = *self->whole, .number = self->given + 1};
    if (self->has_failed ||
        !(self->pages ? take_page(self, member) : take_frame(self, buffers, member, notes)))
        return false;
    self->users++;
    member->from = self;
    char *output = output_of(self, ++self->given);
    member->file.output = output || refuse_memory(notes) ? output : self->whole->output;
    self->has_failed = notes->error[0];
    return true;
}

void series_member_free(series_member *member) {
    if (!member->from)
        return;
    if (member->file.output != member->from->whole->output)
        free(member->file.output);
    input_close(&member->contents);
    series_release(member->from);
}

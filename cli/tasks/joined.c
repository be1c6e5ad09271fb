#include "cli/tasks/joined.h"
#include "cli/messages/text.h"
#include "imageio/metadata/sidecars.h"
#include "imageio/sequences/frames.h"

#include <stdlib.h>

/* Leaves room within 4 GiB for later pages that are larger than the first. */
#define LARGEST_CLASSIC_ESTIMATE 3e9

bool joined_open(joined_output *self, const settings *asked, const run_plan *plan) {
    *self = (joined_output){.count = plan->count};
    if (asked->output_form.format != FORMAT_TIFF)
        return true;
    if (sidecars_check_output(asked->output, false, &self->notes))
        self->book.file = output_open(asked->output, asked->output_form.output_flags | OUTPUT_SEEKS,
                                      &self->notes);
    return self->book.file || complain("%s", self->notes.error);
}

int joined_close(joined_output *self, int status) {
    if (!self->book.file || output_close(self->book.file, status == EXIT_SUCCESS) ||
        status != EXIT_SUCCESS)
        return status;
    say("%s", self->notes.error);
    return EXIT_FAILURE;
}

bool joined_add_page(joined_output *self, const input_file *page, const picture_shape *shape,
                     remarks *notes) {
    if (!self->book.size)
        self->book.is_bigtiff =
            (double)shape_bytes(shape) * (double)self->count > LARGEST_CLASSIC_ESTIMATE;
    return tiff_append_page(&self->book, page, &self->notes) ||
           refuse(notes, "%s", self->notes.error);
}

bool joined_admit_frame(joined_output *self, const picture_shape *shape, remarks *notes) {
    self->first = self->first.bits ? self->first : *shape;
    return check_frame_is_like(shape, &self->first, notes);
}

/* One output that all the inputs go into, in their order: the pages of a TIFF file, or frames on
 * standard output. Only the task whose turn it is may use it. */
#ifndef CLI_TASKS_JOINED_H
#define CLI_TASKS_JOINED_H

#include "cli/tasks/plan.h"
#include "imageio/tiff/join.h"

typedef struct {    /* must stay where it is */
    tiff_book book; /* with no file for frames */
    size_t count;
    picture_shape first;
    remarks notes; /* the file's */
} joined_output;

/* These two say what is wrong. The second keeps the file if the status is a success, and gives the
 * status that follows. */
bool joined_open(joined_output *self, const settings *asked, const run_plan *plan);
int joined_close(joined_output *self, int status);

bool joined_add_page(joined_output *self, const input_file *page, const picture_shape *shape,
                     remarks *notes);
/* Before a frame is written: refuses one that is unlike the first. */
bool joined_admit_frame(joined_output *self, const picture_shape *shape, remarks *notes);

#endif

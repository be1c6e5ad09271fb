/* One input that stands for many pictures, each of which gets a task and a numbered output: the
 * pages of a TIFF file, or the frames on standard input. */
#ifndef CLI_TASKS_SERIES_H
#define CLI_TASKS_SERIES_H

#include "cli/tasks/plan.h"
#include "imageio/sequences/frames.h"

#include <stdatomic.h>
#include <sys/queue.h>

typedef struct series {
    const planned_file *whole;
    const run_plan *plan;
    atomic_size_t users;
    size_t given;
    bool has_failed;

    input_file file;        /* which all the pages are read from */
    frame_form first_frame; /* of pages that are a film */
    picture_page *pages;
    size_t page_count;
    uint64_t resident_bytes;
    frame_stream frames; /* if there are no pages */

    bool is_busy; /* these two are the pipeline's */
    STAILQ_ENTRY(series) link;
} series;

typedef struct { /* one of the pictures */
    series *from;
    planned_file file;
    size_t number; /* from 1 */
    input_file contents;
    const picture_page *page;
} series_member;

/* Both give NULL on failure. The first takes the file if it works. */
series *series_of_pages(const run_plan *plan, const planned_file *whole, input_file *file,
                        remarks *notes);
series *series_of_stream(const run_plan *plan, const settings *asked);
void series_release(series *self); /* which may be NULL */

/* For one thread at a time. False at the end. A member that cannot be had is the last, and has its
 * error in the remarks. */
bool series_next(series *self, recycler *buffers, series_member *member, remarks *notes);
void series_member_free(series_member *member);

#endif

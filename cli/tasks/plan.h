/* Which input becomes which output. */
#ifndef CLI_TASKS_PLAN_H
#define CLI_TASKS_PLAN_H

#include "cli/options/settings.h"
#include "imageio/sequences/frames.h"

typedef struct {
    char *input, *output;
    uint64_t size;                        /* of the input, or 1 if that is not known */
    bool input_is_alone, output_is_alone; /* its folder is known to hold no sidecar */
    bool is_listed;                       /* --files-from names it, and not just its folder */
    frame_form first_frame;               /* of its sequence, which it must be like; or zeros */
} planned_file;

typedef struct {
    planned_file *files;
    size_t count, capacity;
    planned_file *by_output; /* a sorted copy, if each has its own */
    bool is_stream;          /* the one file is standard input, and holds frames */
    uint64_t total_size;
    bool outputs_are_new;     /* their folder is empty */
    uint64_t unfinished_size; /* leaving out the inputs that will probably be skipped */
} run_plan;

/* Says what is wrong, and returns an exit status. Free the plan in any case. */
int plan_make(const settings *asked, run_plan *plan);
void plan_free(run_plan *plan);
const planned_file *plan_find_output(const run_plan *plan, const char *output); /* or NULL */
/* A step of plan_make, which may sort the files. */
bool plan_check_sequences(const settings *asked, run_plan *plan);

/* Calls `take` for each name in a list of files, and stops if that returns false. */
bool read_file_list(const char *path, bool take(void *context, const char *name), void *context);

#endif

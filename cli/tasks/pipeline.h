/* Runs a plan: worker threads read and write files, and submit a job for each to a codec. */
#ifndef CLI_TASKS_PIPELINE_H
#define CLI_TASKS_PIPELINE_H

#include "cli/tasks/task.h"

/* Starts each file with `first_step`, and returns the exit status. */
int pipeline_run(const settings *asked, const run_plan *plan, gpuj2k_codec *const *codecs,
                 uint32_t codec_count, task_step *first_step);

#endif

/* The line of progress on a terminal, and the summary at the end. Any thread may call these. */
#ifndef CLI_TASKS_PROGRESS_H
#define CLI_TASKS_PROGRESS_H

#include "cli/tasks/plan.h"

#include <pthread.h>

typedef enum { FILE_DONE, FILE_SKIPPED, FILE_FAILED, FILE_OUTCOMES } file_outcome;

typedef struct {
    pthread_mutex_t lock;
    const run_plan *plan;
    bool is_shown;
    size_t counts[FILE_OUTCOMES], total_files;
    uint64_t size_done; /* of the inputs */
    double started, last_shown;
} progress;

double seconds_now(void);
void progress_start(progress *meter, const run_plan *plan, bool is_quiet);
void progress_advance(progress *meter, uint64_t size);
void progress_count(progress *meter, file_outcome outcome, uint64_t size);
void progress_expect_more(progress *meter, size_t files);
void progress_end(progress *meter, bool wants_summary);

#endif

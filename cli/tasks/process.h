/* The limits and the heap of a process that keeps thousands of files in flight. */
#ifndef CLI_TASKS_PROCESS_H
#define CLI_TASKS_PROCESS_H

#include <stddef.h>

/* Raises the limit on descriptors as far as it may. */
size_t files_that_may_be_open(void);
/* Before the first thread is started. */
void prepare_for_many_files(void);

#endif

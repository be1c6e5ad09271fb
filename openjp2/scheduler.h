/* The way to the library's scheduler, which all of a process's OpenJPEG codecs share. */
#ifndef OPENJP2_SCHEDULER_H
#define OPENJP2_SCHEDULER_H

#include "gpuj2k/gpuj2k.h"
#include "openjp2/bytes.h"

/* One job. Zero it, and set one kind of job and the threads. It must not move while it runs. */
typedef struct task {
    gpuj2k_decode_job decode;
    gpuj2k_encode_job encode;
    uint32_t threads;     /* that its caller allows; 0 for all */
    gpuj2k_report report; /* final once the task is finished */

    gpuj2k_batch *batch; /* while it is in the list of those that run */
    struct task *next, **link;
    bool is_awaited, may_fall_back;
} task;

/* With the limits of the codec that the task will go to. Borrows the bytes. NULL on failure. */
gpuj2k_image *task_open_image(task *self, const byte_buffer *bytes);
void task_start(task *self);
bool task_has_ended(task *self);
/* Waits. False if the job has failed. */
bool task_finish(task *self);
/* After this, nothing of the task is in use. It need not have been started. */
void task_abandon(task *self);

#endif

/* The work on one file, as a chain of steps. A step does what the host can do, then names what it
 * waits for and the step that follows, so that a few threads keep many files in flight. */
#ifndef CLI_TASKS_TASK_H
#define CLI_TASKS_TASK_H

#include "cli/tasks/plan.h"
#include "cli/tasks/progress.h"
#include "cli/tasks/write_behind.h"
#include "imageio/jpeg2000/boxes.h"

#include <sys/queue.h>

typedef struct task task;
/* Returns false on failure. If it returns true with no step to follow, the file is done. */
typedef bool task_step(task *self);

typedef enum { AWAIT_MEMORY, AWAIT_DECODE, AWAIT_ENCODE, AWAIT_TRANSCODE } awaited_work;

typedef struct {          /* the differences between an image and what its file decodes to */
    double squared_error; /* relative to the samples' full range */
    uint64_t samples;
} error_tally;

struct task {
    const settings *asked;
    const planned_file *file;
    const gpuj2k_codec *codec; /* for its limits */
    progress *meter;
    remarks notes;

    awaited_work awaited;
    task_step *then;
    union {
        gpuj2k_decode_job decode;
        gpuj2k_encode_job encode;
        gpuj2k_transcode_job transcode;
    } job;
    gpuj2k_report report;  /* of the last job */
    uint64_t memory_bytes; /* what it holds while in flight */
    uint64_t samples;
    STAILQ_ENTRY(task) link;

    /* The input, in one of these forms. */
    coded_file coded;
    picture loaded;
    picture_reader *reader; /* of loaded.file, for a large picture */
    uint32_t next_row;

    gpuj2k_view view;
    frame decoded;
    picture_metadata metadata;
    picture_shape shape; /* of the output picture */
    picture_writer *writer;
    planar_writer *planar;
    write_behind behind;  /* in front of either, until the codec has finished */
    output_file *scratch; /* holds the samples of a large JPEG 2000 input of encode */

    gpuj2k_pixels source; /* what is encoded */
    gpuj2k_coding coding;
    uint64_t *layer_bytes;
    box_set boxes;
    gpuj2k_sink sink;
    output_file *output;

    coded_file written; /* for --verify */
    frame check;
    blob check_rows;
    error_tally errors;

    /* For the outcome. */
    uint32_t width, height, components;
    uint32_t backend;
    uint64_t output_bytes, counted_size; /* the latter has been shown as progress */
    double started, coding_seconds;
};

task_step begin_encode, begin_decode, begin_transcode;
task_step begin_verify, keep_output;

static inline bool await(task *self, awaited_work work, task_step *then) {
    self->awaited = work;
    self->then = then;
    return true;
}
/* Notes the image's size, checks it against --max-samples, and waits until the bytes are free. */
bool await_memory(task *self, const gpuj2k_pixels *shape, uint64_t bytes, task_step *then);
bool await_decode(task *self, const coded_file *coded, const gpuj2k_pixels *to, task_step *then);

bool open_coded_input(task *self);
/* Gives the sink of an encode or transcode: memory of this capacity, or for 0 the output file. */
bool open_sink(task *self, uint64_t capacity);
/* Decodes in strips into a picture file, and then runs a step that must call close_writer. */
bool await_strips(task *self, output_file *file, const write_options *form, task_step *then);
bool close_writer(task *self);
/* Reads the rows of a large picture, from the top again if y is 0. A gpuj2k_pixels callback. */
int read_source_rows(void *user, uint32_t y, uint32_t rows, void *to);
void count_rows_as_progress(task *self, uint32_t rows_done);
/* Sets the coding for the source, from the options and the preset's rules. */
bool choose_coding(task *self);
bool is_lossless(const gpuj2k_coding *coding);
/* What --verify measured; infinite if the samples are identical. */
double verified_psnr(const task *self);

/* Whether an image should pass through in strips. */
bool is_large(const settings *asked, uint64_t bytes);

/* Tells the user how it went, and frees the task. */
void task_end(task *self, bool worked);
void report_skipped(const settings *asked, const planned_file *file);

#endif

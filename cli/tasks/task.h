/* The work on one file, as a chain of steps. A step does what the host can do, then names what it
 * waits for and the step that follows, so that a few threads keep many files in flight. */
#ifndef CLI_TASKS_TASK_H
#define CLI_TASKS_TASK_H

#include "cli/tasks/joined.h"
#include "cli/tasks/progress.h"
#include "cli/tasks/series.h"
#include "cli/tasks/write_behind.h"
#include "imageio/jpeg2000/plans.h"

#include <sys/queue.h>

typedef struct task task;
/* Returns false on failure. If it returns true with no step to follow, the file is done. */
typedef bool task_step(task *self);

typedef enum {
    AWAIT_MEMORY,
    AWAIT_TURN, /* until all the files before it have ended; only once it has its memory */
    AWAIT_DECODE,
    AWAIT_ENCODE,
    AWAIT_TRANSCODE
} awaited_work;

typedef struct {          /* the differences between an image and what its file decodes to */
    double squared_error; /* relative to the samples' full range */
    uint64_t samples;     /* not counting those that had to be exact */
    bool has_inexact;     /* one of those differs, or another by more than --max-error */
} error_tally;

struct task {
    const settings *asked;
    const planned_file *file;
    series_member member; /* if it is one page or frame of its input */
    series *pages; /* set if it finds that its input has several, and leaves them to others */
    joined_output *joined; /* or NULL */
    gpuj2k_codec *codec;   /* for its limits, and for a step that waits for its own jobs */
    progress *meter;
    recycler *pinned, *unpinned; /* for what the GPU transfers whole, and for the rest; or NULL */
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

    coded_file coded; /* JPEG 2000 input */
    gpuj2k_view view; /* what is asked of it */
    decoding_plan decoding;
    picture_writer *writer;
    input_file page;     /* what that wrote, on its way into the joined output */
    write_behind behind; /* in front of it, until the codec has finished */

    picture loaded;         /* what is encoded, and its description */
    picture_reader *reader; /* of loaded.file */
    output_file *scratch;   /* holds the samples of a large JPEG 2000 input of encode */
    bool is_in_strips;
    conversion rows; /* from the input's samples to those that are coded */
    blob stored_rows;
    gpuj2k_pixels source;
    gpuj2k_coding coding;
    uint64_t *layer_bytes;
    gpuj2k_metadata metadata;
    blob auxiliary; /* the text of a .aux.xml file that goes beside the output */
    gpuj2k_sink sink;
    output_file *output;

    coded_file written; /* for --verify */
    gpuj2k_view check_view;
    frame check, original; /* the latter for transcode, whose source is not in memory */
    blob check_rows;
    error_tally errors;

    /* For the outcome. */
    bool is_void;    /* there is nothing to tell of it, or to count */
    verdict *found;  /* by check */
    bool is_skipped; /* the output was there already, or will have been if the task ends well */
    uint32_t width, height, components;
    uint32_t backend;
    uint64_t output_bytes, counted_size; /* the latter has been shown as progress */
    double started, coding_seconds;
};

task_step begin_encode, begin_decode, begin_transcode, begin_check;
task_step start_encoding, start_transcoding, begin_verify, begin_verify_transcoding, keep_output;

static inline bool await(task *self, awaited_work work, task_step *then) {
    self->awaited = work;
    self->then = then;
    return true;
}
/* The output's, for the outcome. */
void note_size(task *self, const picture_shape *shape);
/* Checks the shape against --max-samples, and waits until the bytes are free. */
bool await_memory(task *self, const gpuj2k_pixels *shape, uint64_t bytes, task_step *then);
bool await_decode(task *self, const coded_file *coded, const gpuj2k_view *view,
                  const gpuj2k_pixels *to, task_step *then);

bool open_input(task *self, input_file *file);
bool open_coded_input(task *self);
read_options input_options(const task *self);
/* Gives the sink of an encode or transcode: memory of this capacity, or for 0 the output file. */
bool open_sink(task *self, uint64_t capacity);
/* These decode the input by its plan: into the plan's frame, or in strips. */
bool await_whole(task *self, task_step *then);
bool await_strips(task *self, row_writer *write, task_step *then);
/* Reads the rows of a large picture, from the top again if y is 0. A gpuj2k_pixels callback. */
int read_source_rows(void *user, uint32_t y, uint32_t rows, void *to);
void count_rows_as_progress(task *self, uint32_t rows_done, uint32_t height);
/* Attaches the files of --xml to what is encoded. */
bool embed_xml(task *self);
encoding_goal goal_of(const settings *asked);
/* Sets the coding for the source, from the options and the preset's rules. */
bool choose_coding(task *self, const survey *found, gpuj2k_rgb xyz_from);
bool fit_to_preset(task *self, const gpuj2k_pixels *image, gpuj2k_coding *coding);
/* Opens the new file, or if there is none the one that exists, as `written`. */
bool open_written(task *self);
/* Refuses the file that exists, unless it may be replaced; then another can be verified. */
bool forget_existing(task *self);
bool check_nothing_is_lost(task *self); /* under --verify */
/* What --verify measured; infinite if the samples are identical. */
double verified_psnr(const task *self);

/* An output that exists, looked at before any coding. Each refuses if the new file could not take
 * its name, and sets is_skipped if --skip-existing may leave it. */
bool check_existing_picture(task *self);
bool check_existing_coded(task *self, const gpuj2k_pixels *components, bool is_lossless);

static inline bool view_reads_little(const gpuj2k_view *view) {
    return view->width || view->reduce || view_resizes(view);
}
/* Whether an image should pass through in strips. */
bool is_large(const settings *asked, uint64_t bytes);
bool cpu_gains_from_strips(const settings *asked);

/* Prints what check found, and says whether the file passes. */
bool tell_verdict(task *self, bool is_decoded);
/* Tells the user how it went, and frees the task. */
void task_end(task *self, bool worked);

#endif

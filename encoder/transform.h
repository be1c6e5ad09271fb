/* From pixels to code-blocks: the level shift, colour transform and wavelet of a strip of rows.
 *
 * The host lists the work of each strip by itself (encoder/transform_plan.c). The lists of all
 * strips of a chunk are then joined, so that each stage runs once. What is left is a run of
 * blocks for Tier-1, which point to their coefficients in back-end memory. */
#ifndef ENCODER_TRANSFORM_H
#define ENCODER_TRANSFORM_H

#include "device/rows.h"
#include "encoder/file/parameters.h"
#include "encoder/tier1.h"
#include "pixel/surface.h"
#include "pixel/xyz_stand_in.h"

/* A strip that starts inside a tile reads this many rows of the strip before it again. */
enum { INPUT_OVERLAP_ROWS = 8 };

typedef struct {
    job_state state;
    encode_parameters parameters;
    gpuj2k_sink sink;
    uint64_t max_work_items;
} encode_job;

typedef struct {
    const encode_job *job;
    output_file *file;
    uint32_t y0, y1; /* on the reference grid, within the open group */
    /* While strips are inside one row of tiles: [column][component], and for each of those the
     * rows of every band and of every resolution. */
    carried_rows **carries;
    byte_list overlap; /* the last rows that read_rows gave */
    block_run *run;

    channel_buffer *inputs; /* in back-end memory */
    surface_list surfaces;
    uint32_t *fault;
    LIST_OF(float_job) floats;
    xyz_job conversion; /* which makes the inputs of the caller's RGB, if they are X'Y'Z' */
    LIST_OF(pixel_job) loads;
    LIST_OF(level_job) levels;
    copy_list before, after;
} encode_strip;

/* Starts the strip's run, and lists the work that takes its pixels to the run's coefficients. */
void plan_strip(queue *q, encode_strip *strip);
/* Plans the strips and queues that work. Their fault words lie side by side. */
void transform_strips(const chunk *work, encode_strip *strips, size_t count);
/* Once its run is coded: turns a sample or coefficient that was out of range into the file's error.
 */
bool strip_is_sound(const encode_strip *strip);

#endif

/* A decode job, and the part of it that one round of the stages does: all of it, or a strip. */
#ifndef DECODER_STRIP_H
#define DECODER_STRIP_H

#include "decoder/resizing.h"
#include "device/chunk.h"
#include "device/rows.h"
#include "pixel/surface.h"

typedef struct {
    job_state state;
    request wish;
    gpuj2k_pixels pixels;
    channel_buffer *outputs; /* NULL if the job was refused */
    uint32_t next_row;       /* on the reference grid, or of the output if the job resizes */
    uint32_t faults;         /* fault_flags of the strips so far */
} decode_job;

typedef struct { /* what one tile carries from strip to strip: rows of each component's bands */
    carried_rows **components;
} tile_carry;

typedef struct {
    decode_job *job;
    rect area;               /* on the reference grid */
    rect tiles;              /* the columns and rows of tiles to plan */
    uint32_t end_row;        /* the job's next_row after this part */
    tile_carry *carries;     /* for each column of tiles, while strips are inside one row of them */
    channel_buffer *outputs; /* this part of each, in back-end memory */
    channel_buffer *decoded; /* each output before resizing; otherwise the same buffers */
    channel_buffer *targets; /* where each component goes; no data if nothing needs it */
    uint8_t *streamed_rows;  /* for write_rows */
    uint32_t *fault;         /* in back-end memory */
    size_t renders_end;      /* where its jobs end in the list of renders */
    diagnosis why;
} decode_part;

typedef LIST_OF(render_job) render_list;
typedef LIST_OF(resize_job) resize_list;
typedef LIST_OF(blank_job) blank_list;

/* Sets the part's outputs and targets, and lists the work between the two. False if the queue has
 * failed. */
bool part_place_pixels(queue *q, decode_part *part, surface_list *surfaces, render_list *renders);
void part_list_resizes(queue *q, const decode_part *part, resize_list *resizes);
/* Lists the jobs that zero the outputs if the part fails. */
void part_list_blanks(queue *q, const decode_part *part, blank_list *blanks);

#endif

/* A strip: the rows of a job that go through the stages at one time. A job that fits is one
 * strip.
 *
 * Samples pass through up to three sets of buffers, all in back-end memory:
 *
 *   inverse wavelet -> targets -> render -> decoded -> resize -> outputs
 *                   (per component)       (per output)         (per output)
 *
 * Most jobs need neither step, and then the three are the same memory, so that the wavelet
 * writes straight into the caller's pixels. A component gets a plane of its own only if it must
 * be *rendered*: looked up in a palette, upsampled, converted for display, given another sign,
 * or copied to several outputs. */
#ifndef DECODER_STRIP_H
#define DECODER_STRIP_H

#include "decoder/job.h"
#include "device/rows.h"
#include "pixel/resize.h"
#include "pixel/surface.h"

typedef struct { /* what one tile carries from strip to strip: rows of each component's bands */
    carried_rows **components;
} tile_carry;

typedef struct {
    decode_job *job;
    rect area;               /* on the reference grid */
    rect tiles;              /* the columns and rows of tiles to plan */
    uint32_t end_row;        /* the job's next_row after this strip */
    tile_carry *carries;     /* for each column of tiles, while strips are inside one row of them */
    channel_buffer *outputs; /* these rows of each, in back-end memory */
    channel_buffer *decoded; /* each output before resizing; otherwise the same buffers */
    channel_buffer *targets; /* where each component goes; no data if nothing needs it */
    uint8_t *streamed_rows;  /* for write_rows */
    uint32_t *fault;         /* in back-end memory */
    size_t renders_end;      /* where its jobs end in the list of renders */
    diagnosis why;
} image_strip;

typedef LIST_OF(render_job) render_list;
typedef LIST_OF(resize_job) resize_list;
typedef LIST_OF(blank_job) blank_list;

/* Sets the strip's outputs and targets, and lists the work between the two. False if the queue has
 * failed. */
bool strip_place_pixels(queue *q, image_strip *strip, surface_list *surfaces, render_list *renders);
void strip_list_resizes(queue *q, const image_strip *strip, resize_list *resizes);
/* Lists the jobs that zero the outputs if the strip fails. */
void strip_list_blanks(queue *q, const image_strip *strip, blank_list *blanks);

/* The cells of the tile grid that a strip may need. */
rect tiles_of_strip(const image_strip *strip);
/* What a tile holds of a component's target. */
rect target_in_tile(const image_strip *strip, uint32_t tile, uint32_t component);

#endif

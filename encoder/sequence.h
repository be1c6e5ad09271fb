/* Encodes the jobs of a chunk, from their pixels to their sinks. */
#ifndef ENCODER_SEQUENCE_H
#define ENCODER_SEQUENCE_H

#include "encoder/file/output.h"
#include "pixel/layout.h"

/* The chunk's records are encode_jobs. */
void encode_chunk(chunk *work);

/* The same in steps, for a caller that looks at the files before it accepts them. Images are
 * numbered as the jobs that had not failed at the opening. */
typedef struct chunk_encoder chunk_encoder;

typedef struct {
    output_file *file;
    const channel_buffer *pixels; /* all of them in back-end memory, or NULL if they have left it */
    uint32_t codings;             /* changes when the blocks are coded anew */
    bool is_left;                 /* see encoder_leave_if_drawing */
} encoded_image;

/* NULL if the queue has failed. */
chunk_encoder *encoder_open(chunk *work);
/* Before the first run: if the search finds this image to be a drawing, it is left uncoded. The
 * callers' streams are then kept waiting, so that it can be opened again. */
void encoder_leave_if_drawing(chunk_encoder *encoder, size_t index);
/* Returns when every image is in its sink, or has failed. */
void encoder_run(chunk_encoder *encoder);
encoded_image encoder_result(const chunk_encoder *encoder, size_t index);
/* For an image with targets, whose coding errors have changed: the next run writes it again. */
void encoder_allocate_again(chunk_encoder *encoder, size_t index);
/* Likewise, with the very same bytes. The job's sink may have changed. */
void encoder_deliver_again(chunk_encoder *encoder, size_t index);
/* Gives the jobs their outcomes. */
void encoder_close(chunk_encoder *encoder);

#endif

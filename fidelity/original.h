/* Brings rows of a job's pixels into back-end memory, wherever the caller keeps them. */
#ifndef FIDELITY_ORIGINAL_H
#define FIDELITY_ORIGINAL_H

#include "fidelity/draft.h"

typedef struct { /* zeroed at first */
    /* What read_rows gave last, of which the next range may want some again. */
    byte_list rows;
    uint32_t y0, y1;
    arena payer;
} original_reader;

/* Gives a buffer for each component, until the queue's next strip, or NULL after an error. The rows
 * are of the reference grid. Neither end of a range lies above that of the reader's range before
 * it. */
const channel_buffer *original_load(const chunk *work, original_reader *reader, draft *file,
                                    uint32_t y0, uint32_t y1);
/* The reader is then as new. */
void original_free(original_reader *reader);

#endif

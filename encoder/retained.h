/* What the host keeps of a group that takes several strips.
 *
 * A packet header needs the lengths of all its blocks, and a cap needs every block's slopes, so
 * nothing can be written before the group's last strip. Each strip's truncation points and coded
 * bytes are therefore copied out of the queue's memory. If the bytes would pass a limit they are
 * dropped. The points are enough to lay the file out, and the strips are then coded once more,
 * straight to their places in it. */
#ifndef ENCODER_RETAINED_H
#define ENCODER_RETAINED_H

#include "encoder/tier1.h"

typedef struct {
    arena points, data;
    uint64_t data_limit;
    bool has_data;                    /* of all strips so far */
    size_t *first_piece, *next_piece; /* each block's pieces of the layout, as a chain */
} retained_blocks;

void retained_init(retained_blocks *kept, memory_budget *budget, uint64_t data_limit);
void retained_restart(retained_blocks *kept, bool wants_data);
/* For a run that has been recorded. */
void retained_add(queue *q, retained_blocks *kept, const block_run *run, bool keeps_all_points);
/* Without the data, and once the file is laid out: prepares for deliver_recoded. */
void retained_index_pieces(retained_blocks *kept, output_file *file);
/* Takes the blocks of a run that was coded once more to the sink. */
void deliver_recoded(queue *q, const retained_blocks *kept, const block_run *run);
/* Its two steps: a block's entry gets the new bytes, and says if they are as long as before; and
 * the entries' bytes go to the sink. */
bool find_recoded(const block_run *run, uint32_t index);
void deliver_found(queue *q, const retained_blocks *kept, const block_run *run);
/* Takes the headers to the sink, and the blocks too if their data was kept. */
void deliver_rest(queue *q, const retained_blocks *kept, output_file *file);
void retained_free(retained_blocks *kept);

#endif

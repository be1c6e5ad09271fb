/* A draft that may be too large to hold. It then keeps only an *excerpt*: the headers, and the
 * code-blocks that some rows are decoded from. The encoder writes the file once for each excerpt,
 * and once more for the caller. */
#ifndef FIDELITY_EXCERPT_H
#define FIDELITY_EXCERPT_H

#include "fidelity/draft.h"

typedef struct { /* of the file, and its place among the draft's bytes */
    uint64_t offset, size, kept_at;
} kept_range;

typedef struct {
    draft *file;
    const output_file *output;
    uint64_t most_bytes;
    /* On the reference grid. The end is chosen when the first bytes come. */
    uint32_t y0, y1;
    LIST_OF(kept_range) ranges; /* in the file's order */
    bool is_whole;              /* so that the draft's bytes are the file */
} excerpt;

/* Becomes the draft's sink, for a file of one group. It must not be moved afterwards. */
void excerpt_init(excerpt *part, draft *file, const output_file *output, uint64_t most_bytes);
/* Comes before each writing of the file. */
void excerpt_start(excerpt *part, uint32_t y0);
/* The codestream, in which the blocks that were not kept read as zeros. */
gpuj2k_source excerpt_source(excerpt *part);
void excerpt_release(excerpt *part);

#endif

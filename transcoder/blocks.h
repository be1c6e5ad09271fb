/* Code-blocks on their way from one block coder to the other, as quantiser indices.
 *
 * The host lists a strip of each file's blocks by itself. The lists of a chunk's files are then
 * joined, so that each block decoder and each block encoder runs once. */
#ifndef TRANSCODER_BLOCKS_H
#define TRANSCODER_BLOCKS_H

#include "decoder/block_list.h"
#include "encoder/tier1.h"
#include "entropy/stages.h"
#include "transcoder/layers.h"

typedef struct { /* a way through a tile, band by band and in whole rows of blocks */
    const tile_reader *tile;
    band_region rest; /* of the band that it is in; zeroed at first */
    bool is_over;
} band_walk;

typedef struct {    /* the blocks of one file that go through the stages together */
    block_run *run; /* its file and coder are set */
    const gpuj2k_source *source;
    const kept_layers *layers; /* NULL if the file has one */
    uint8_t kept_styles;       /* gpuj2k_block_style bits */
    uint64_t samples_left;     /* the strip is full at 0 */
    uint32_t *fault;
    LIST_OF(decode_block) blocks[2]; /* MQ, and HT: only those that have passes */
    LIST_OF(uint32_t) places[2];
    copy_list joins;
    spare_memory spare;   /* for decoding, before the new bytes fill it */
    spare_memory indices; /* of its last tile, which are spare once they are coded */
} block_strip;

/* Adds rows of a tile whose packets have been read, until the walk is over or the strip is full. */
void strip_add_rows(queue *q, block_strip *strip, band_walk *walk, const coded_tile *tile);
/* Starts the run of a strip that has all its rows. */
void strip_start_run(queue *q, block_strip *strip);
/* Decodes the strips and codes them again. Their runs lie side by side, and so do their fault
 * words. False if the queue has failed. */
bool recode_strips(queue *q, block_strip *strips, size_t count);
/* Then enters a strip's blocks in its file's group, where they last until the queue's next strip.
 */
bool strip_record(queue *q, const block_strip *strip);
/* In place of that, for a strip that has been recorded before: gives the entries their bytes again.
 */
bool strip_find_again(const block_strip *strip);
/* Frees the lists, which leaves the strip empty. */
void strip_clear(block_strip *strip);

#endif

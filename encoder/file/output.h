/* A file in the making, a group of tiles at a time. Most files are a single group.
 *
 * Opening a group numbers its blocks. Tier-1 and PCRD fill those in, and laying the group out
 * runs Tier-2, which gives a list of pieces with their offsets and moves no coded byte. The main
 * header holds lengths that are known only at the end, in TLM and in the codestream's box. Its
 * size is known from the start, though, so room is left for it and it is written with the last
 * group. */
#ifndef ENCODER_FILE_OUTPUT_H
#define ENCODER_FILE_OUTPUT_H

#include "container/packets/tile_writer.h"
#include "device/chunk.h"

typedef struct {
    const file_plan *plan;
    const gpuj2k_sink *sink;
    diagnosis why;
    uint64_t size; /* up to the end of the groups that are laid out */
    part_length_list parts;
    uint64_t max_work_items; /* for each tile */
    /* The open group. */
    arena memory;
    tile_group group;
    packet_writer packets;
    file_layout layout;
} output_file;

bool sink_read(gpuj2k_sink *sink, const gpuj2k_sink *theirs, diagnosis *why);
bool sink_holds(const gpuj2k_sink *sink, uint64_t size, diagnosis *why);
/* For bytes that it holds. */
bool sink_write(const gpuj2k_sink *sink, uint64_t offset, const uint8_t *bytes, uint64_t size,
                diagnosis *why);
/* Moves written boxes into the arena, and frees the writer whatever happens. */
bool plan_keep_boxes(file_plan *plan, field_writer *boxes, arena *memory, diagnosis *why);
/* Copies the text, which may be NULL, and then the metadata's comments into the arena. */
bool plan_keep_comments(file_plan *plan, const char *text, const gpuj2k_metadata *metadata,
                        arena *memory, diagnosis *why);

void output_init(output_file *file, const file_plan *plan, const gpuj2k_sink *sink,
                 memory_budget *budget);
bool output_open_group(output_file *file, uint32_t first_tile, uint32_t tile_count,
                       uint64_t max_work_items);
/* The size of all that is not packets or their PLT entries, for a file of one group. */
uint64_t output_overhead(output_file *file, uint32_t *part_count);
/* Lays out the open group's layers. False if there is nothing to write, as when the sink is full.
 */
bool output_lay_out(output_file *file);
/* Takes back the layout of a file of one group, so that its layers can be chosen again. */
void output_rewind(output_file *file);
/* Gives the job the outcome, unless the queue has failed, and frees the file. */
void output_close(output_file *file, queue *q, job_state *job);

#endif

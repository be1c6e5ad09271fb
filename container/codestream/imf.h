/* The profiles of the Interoperable Master Format (T.800 tables A.51 to A.54). A profile limits the
 * frame and its coding, a main level the samples in a second, and a sub level the bits in a second.
 * Level 0 limits nothing. Rsiz holds all three. */
#ifndef CONTAINER_CODESTREAM_IMF_H
#define CONTAINER_CODESTREAM_IMF_H

#include "container/codestream/marker_writer.h"
#include "gpuj2k/cinema.h"

/* The precincts and code-blocks that IMF shares with digital cinema. The first rule that the style
 * breaks, in words that follow "needs", or NULL. */
const char *cinema_blocks_fault(const component_style *style);

const char *imf_name(uint32_t profile);
uint32_t imf_most_levels(uint32_t profile, uint32_t tile_width);
/* The first rule that the levels, or the whole header, break: likewise. */
const char *imf_levels_fault(uint32_t profile);
const char *imf_fault(const file_plan *file, uint32_t profile);

/* The cap on a codestream that the sub level sets, or 0 for none. */
uint64_t imf_frame_bytes(uint32_t profile, double frame_rate);
bool imf_holds_samples(uint32_t profile, uint64_t samples, double frame_rate, diagnosis *why);
/* Fills in the levels that are 0 with the lowest that hold frames of so many samples and bytes.
 * With no bytes, a reversible profile keeps sub level 0, and another gets the highest that it may.
 */
uint32_t imf_choose_levels(uint32_t profile, uint64_t samples, uint64_t bytes, double frame_rate);

#endif

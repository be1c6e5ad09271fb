/* Writes the main header and the coding segments of tile-part headers (T.800 annex A). */
#ifndef CONTAINER_CODESTREAM_MARKER_WRITER_H
#define CONTAINER_CODESTREAM_MARKER_WRITER_H

#include "container/codestream/codestream.h"

enum { LONGEST_SEGMENT_FIELDS = 65533, CODESTREAM_BOX_HEADER = 8 };

typedef struct {          /* all that a file says before its packets */
    const uint8_t *boxes; /* those before the codestream's; none for a bare codestream */
    size_t box_bytes;
    image_size size;
    tile_coding coding;
    const tile_coding **tile_codings; /* each tile's, or NULL if all have the main header's */
    uint32_t tile_parts;              /* gpuj2k_tile_parts */
    bool has_packet_lengths, has_part_lengths;
    uint32_t ht_capabilities; /* Ccap15, if the size's capabilities call for CAP */
    bool has_several_sets;    /* for one HT block, which Ccap15 then declares too */
    uint32_t source_profile;  /* for CPF, or 0 */
    const kept_segment *comments;
    size_t comment_count;
    kept_segment registration;
} file_plan;

static inline const tile_coding *planned_coding(const file_plan *plan, uint32_t tile) {
    return plan->tile_codings ? plan->tile_codings[tile] : &plan->coding;
}

typedef struct {
    uint32_t tile, length;
} part_length;

static inline bool is_cinema_profile(uint32_t profile) {
    return profile == GPUJ2K_PROFILE_CINEMA_2K || profile == GPUJ2K_PROFILE_CINEMA_4K;
}

/* What Ccap15 must declare for tiles coded like this (T.814 A.3). Fold each in, starting from 0. */
uint32_t ht_capabilities_with(uint32_t capabilities, const image_size *size,
                              const tile_coding *coding, bool is_tile_coding);

/* All up to the first SOT. `rest` is the size of what follows. With no `parts`, TLM holds zeros. */
void write_file_header(field_writer *out, const file_plan *plan, const part_length *parts,
                       size_t part_count, uint64_t rest);
/* Nothing, unless the tile's coding differs from the main header's. */
void write_tile_coding(field_writer *out, const file_plan *plan, const tile_coding *coding);

/* A segment's length is filled in at its end. */
size_t begin_segment(field_writer *out, marker code);
void end_segment(field_writer *out, size_t start);

#endif

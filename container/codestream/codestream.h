/* An open codestream: its main header, and the way to its tile-parts. */
#ifndef CONTAINER_CODESTREAM_CODESTREAM_H
#define CONTAINER_CODESTREAM_CODESTREAM_H

#include <pthread.h>

#include "base/limits.h"
#include "container/boxes/boxes.h"
#include "container/codestream/tile_parts.h"

typedef struct { /* the fields of an informative segment of the main header */
    const uint8_t *fields;
    size_t size;
} kept_segment;

typedef struct {
    const gpuj2k_source *source;
    input_limits limits;
    arena *memory;
    byte_range data; /* from the first SOT */
    image_size size;
    tile_coding coding;
    uint32_t source_profile; /* from CPF: the Rsiz of the Part 1 stream that this one was */
    LIST_OF(kept_segment) comments;
    kept_segment registration; /* CRG */
    byte_list packed_headers;  /* PPM */
    LIST_OF(byte_range) packed_ranges;
    bool has_packed_headers, has_part_lengths;

    /* TLM spares a read for each tile-part. Should it prove wrong, the walk is made after all. */
    pthread_mutex_t walk_lock;
    part_index listed, walked;
    bool has_walked;
} codestream;

/* The source and the arena must outlive it. Close it after a failure too. */
bool codestream_open(codestream *stream, const gpuj2k_source *source, const box_list *file,
                     const input_limits *limits, arena *memory, diagnosis *why);
void codestream_close(codestream *stream);

/* Tiles times components count as work items, as each costs time even if it is empty. */
bool tile_components_are_allowed(const codestream *stream, uint64_t tiles, diagnosis *why);

/* The best index there is; with `insist` the walked one. Thread-safe. NULL on failure. */
const part_index *codestream_parts(codestream *stream, bool insist, diagnosis *why);

#endif

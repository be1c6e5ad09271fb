/* A client's decompressor. */
#ifndef OPENJP2_DECODE_DECODER_H
#define OPENJP2_DECODE_DECODER_H

#include <sys/types.h>

#include "openjp2/codec.h"
#include "openjp2/decode/decoding.h"

typedef struct {
    codec base;
    uint32_t reduce, layers;
    bool ignores_boxes, is_lenient, has_given_profile;
    uint32_t *components; /* those that the client has chosen */
    uint32_t component_count;

    file_headers headers;
    part_index index;
    excerpt held;         /* the last that was fetched */
    rect area;            /* for opj_decode, and for the tiles of opj_read_tile_header */
    uint32_t next_tile;   /* where opj_read_tile_header goes on */
    bool has_open_tile;   /* the one before that awaits opj_decode_tile_data */
    decoding *head_start; /* of that tile, while the client prepares its buffer; or NULL */
    pid_t starter;
} decoder;

/* NULL, with an error, unless the handle is a decompressor that has read its header. */
decoder *opened_decoder(opj_codec_t *handle);

#endif

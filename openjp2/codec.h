/* What a decompressor and a compressor have in common. Each starts with this struct. */
#ifndef OPENJP2_CODEC_H
#define OPENJP2_CODEC_H

#include "openjp2/messages.h"

typedef struct codec {
    bool is_decoder;
    OPJ_CODEC_FORMAT format;
    messages say;
    uint32_t threads;                    /* that the client allows a call; 0 for all */
    void (*release)(struct codec *self); /* frees what the rest of the struct holds */
} codec;

/* A zeroed struct of that size, which starts with the codec. */
opj_codec_t *codec_create(size_t size, bool is_decoder, OPJ_CODEC_FORMAT format,
                          void (*release)(codec *self));
/* The same struct, or NULL with an error if the handle is of the other direction. */
void *codec_of(opj_codec_t *handle, bool is_decoder);

#endif

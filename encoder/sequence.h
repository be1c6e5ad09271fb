/* Encodes the jobs of a chunk, from their pixels to their sinks. */
#ifndef ENCODER_SEQUENCE_H
#define ENCODER_SEQUENCE_H

#include "device/chunk.h"

/* The chunk's records are encode_jobs. */
void encode_chunk(chunk *work);

#endif

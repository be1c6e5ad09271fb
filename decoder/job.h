/* A decode job: a request, and the caller's pixels that are to receive it. */
#ifndef DECODER_JOB_H
#define DECODER_JOB_H

#include "decoder/request.h"
#include "device/chunk.h"
#include "pixel/layout.h"

typedef struct {
    job_state state;
    decode_request request;
    gpuj2k_pixels pixels;
    channel_buffer *outputs; /* NULL if the job was refused */
    uint32_t next_row;       /* on the reference grid, or of the output if the job resizes */
    uint32_t faults;         /* fault_flags of the strips so far */
} decode_job;

/* Checks a gpuj2k_decode_job into a zeroed decode_job. Of the file, only its main header is used.
 */
void decode_job_prepare(void *record, const void *described, job_rules *rules, arena *memory);

#endif

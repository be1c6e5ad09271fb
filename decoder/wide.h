/* What the decoder does otherwise for floats, and for integers of more than 28 bits. */
#ifndef DECODER_WIDE_H
#define DECODER_WIDE_H

#include "decoder/request.h"
#include "decoder/stages.h"

/* Refuses a view that asks such a channel for more than its own samples. */
bool wide_check_view(const decode_request *request, const gpuj2k_view *view, diagnosis *why);
/* How many samples more the request counts as, for the memory and time that wide elements take. */
uint64_t wide_work(const decode_request *request);
/* The back end's stages, but ones that also take wide elements. */
decode_stages wide_decode_stages(const queue *q);

#endif

/* A request that resizes: the resolution it starts from, and where its samples lie in the output.
 */
#ifndef DECODER_RESIZING_H
#define DECODER_RESIZING_H

#include "decoder/request.h"
#include "pixel/resize.h"

/* Completes a request whose region and channels are set, and checks or changes its `reduce`. */
bool resizing_init(decode_request *request, const gpuj2k_view *view, diagnosis *why);
/* The job that makes `area` of an output from the whole region, lacking only its two channels. */
resize_job resizing_job(const decode_request *request, uint32_t output, rect area);
/* The portion of the region that `area` of the outputs needs. */
rect resizing_needs(const decode_request *request, rect area);
/* What resizing takes on top of the outputs, in samples. */
uint64_t resizing_work(const decode_request *request);

#endif

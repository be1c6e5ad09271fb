/* What a request's channels mean: their colour space, and the conversion for display. */
#ifndef DECODER_COLOUR_H
#define DECODER_COLOUR_H

#include "decoder/request.h"

/* Completes a request whose channels are set. */
bool colour_init(decode_request *request, const gpuj2k_view *view, diagnosis *why);
/* The matrix of a request that converts, for its channels' depths and signs. */
colour_matrix colour_matrix_of(const decode_request *request);

#endif

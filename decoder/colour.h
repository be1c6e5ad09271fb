/* What a request's channels mean: their colour space, and the conversion for display. */
#ifndef DECODER_COLOUR_H
#define DECODER_COLOUR_H

#include "decoder/request.h"

/* Completes a request whose channels are set. */
bool colour_init(request *wish, const gpuj2k_view *view, diagnosis *why);
/* The colour space that is true of the channels given, in their order, or GPUJ2K_COLOUR_UNKNOWN. */
gpuj2k_colour_space colour_space_given(const request *wish);
/* The matrix of a request that converts, for its channels' depths and signs. */
colour_matrix colour_matrix_of(const request *wish);

#endif

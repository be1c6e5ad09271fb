/* A view's xyz_to. The first three channels are rendered like those of any colour conversion, from
 * planes of their own, but by the stage of pixel/xyz.h. */
#ifndef DECODER_XYZ_H
#define DECODER_XYZ_H

#include "decoder/request.h"

/* After colour_init. */
bool xyz_init(decode_request *request, const gpuj2k_view *view, diagnosis *why);

#endif

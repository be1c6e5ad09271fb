/* Checks a caller's view of an image into a request: first the region and the channels, then their
 * colours, and last the size, which depends on all three. */
#ifndef DECODER_VIEW_H
#define DECODER_VIEW_H

#include "decoder/request.h"

/* Borrows the view's lists. */
bool request_init(decode_request *request, const gpuj2k_image *image, const gpuj2k_view *view,
                  diagnosis *why);
/* The samples of the whole output, which must be within the image's limits. */
bool request_count_samples(const decode_request *request, uint64_t *samples, diagnosis *why);

#endif

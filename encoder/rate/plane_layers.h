/* Layers that end at the bit-planes which the caller names, with no regard to size or error. */
#ifndef ENCODER_RATE_PLANE_LAYERS_H
#define ENCODER_RATE_PLANE_LAYERS_H

#include "container/packets/tile_group.h"
#include "encoder/file/parameters.h"

/* Fills in the passes that are sent. `planes` is as gpuj2k_coding.layer_planes. */
void send_planes(const tile_group *group, const uint8_t *planes,
                 const encode_parameters *parameters);

#endif

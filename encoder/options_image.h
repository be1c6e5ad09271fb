/* The image's size, components and tiles, from the pixels and the coding options. */
#ifndef ENCODER_OPTIONS_IMAGE_H
#define ENCODER_OPTIONS_IMAGE_H

#include "encoder/file/parameters.h"

bool parameters_read_image(encode_parameters *parameters, const gpuj2k_coding *coding,
                           arena *memory, diagnosis *why);

#endif

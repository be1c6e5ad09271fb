/* Checks a caller's encode job, and works its options out into parameters. */
#ifndef ENCODER_OPTIONS_H
#define ENCODER_OPTIONS_H

#include "encoder/file/parameters.h"

bool parameters_init(encode_parameters *parameters, const gpuj2k_encode_job *job, arena *memory,
                     diagnosis *why);

/* For a style that has its levels. */
bool read_precincts(component_style *style, const gpuj2k_coding *coding, diagnosis *why);

#endif

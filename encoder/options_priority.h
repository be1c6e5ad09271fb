/* The options that say which bits come first: changes of progression, a raised component, and
 * layers of whole bit-planes. */
#ifndef ENCODER_OPTIONS_PRIORITY_H
#define ENCODER_OPTIONS_PRIORITY_H

#include "encoder/file/parameters.h"

/* Once the steps are chosen. */
bool parameters_read_priorities(encode_parameters *parameters, const gpuj2k_coding *coding,
                                arena *memory, diagnosis *why);

#endif

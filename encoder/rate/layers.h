/* Shares a group's coding passes out among its quality layers. */
#ifndef ENCODER_RATE_LAYERS_H
#define ENCODER_RATE_LAYERS_H

#include "encoder/file/output.h"
#include "encoder/file/parameters.h"

void send_every_pass(output_file *file);
/* `uncoded_error` is the distortion that would be left if every coded pass were sent. Under a cap,
 * it gives the size of the file. */
uint64_t assign_layers(output_file *file, const encode_parameters *parameters,
                       double uncoded_error);

#endif

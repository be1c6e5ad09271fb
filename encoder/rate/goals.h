/* What each quality layer aims at. */
#ifndef ENCODER_RATE_GOALS_H
#define ENCODER_RATE_GOALS_H

#include "encoder/file/parameters.h"

bool goals_read(encode_parameters *parameters, const gpuj2k_coding *coding, arena *memory,
                diagnosis *why);

#endif

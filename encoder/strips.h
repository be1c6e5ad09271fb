/* Encodes an image that is too large for one round.
 *
 * Packet headers need the lengths of all their blocks, and a cap needs every block's slopes. So the
 * strips' coded bytes are retained on the host until their group can be laid out. Should they be
 * too many, they are dropped, and a second sweep codes them again straight to their places. */
#ifndef ENCODER_STRIPS_H
#define ENCODER_STRIPS_H

#include "encoder/part.h"

void encode_in_strips(chunk *work, encoding *owner);

#endif

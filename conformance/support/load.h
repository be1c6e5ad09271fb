#ifndef CONFORMANCE_SUPPORT_LOAD_H
#define CONFORMANCE_SUPPORT_LOAD_H

#include "kit/planar.h"

/* Reads any picture that imageio does, or JPEG 2000 through OpenJPEG, so that the samples do
 * not depend on the codec under test. Gives up if it cannot. */
planar load_image(const char *path);

#endif

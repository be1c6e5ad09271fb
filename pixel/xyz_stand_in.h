/* RGB that is encoded as X'Y'Z' is converted into memory of the back end's own. */
#ifndef PIXEL_XYZ_STAND_IN_H
#define PIXEL_XYZ_STAND_IN_H

#include "pixel/layout.h"
#include "pixel/xyz.h"

/* Points three buffers of one area, in back-end memory, at a stand-in for their X'Y'Z'. Gives the
 * job that fills it. */
xyz_job xyz_stand_in(queue *q, channel_buffer *buffers, gpuj2k_rgb rgb, uint32_t *fault);

#endif

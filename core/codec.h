/* What the rest of the library may ask of a codec. */
#ifndef CORE_CODEC_H
#define CORE_CODEC_H

#include "core/limits.h"
#include "core/pool.h"

BEGIN_C_DECLARATIONS

/* A NULL codec gives no pool, the best level and the default limits. */
thread_pool *codec_pool(const gpuj2k_codec *codec);
gpuj2k_cpu_level codec_cpu_level(const gpuj2k_codec *codec);
input_limits codec_limits(const gpuj2k_codec *codec);
/* For an address that a job calls device memory. A kernel that touched memory out of its reach
 * would ruin the caller's context, and every other image with it. */
bool codec_check_device_memory(gpuj2k_codec *codec, const void *address, diagnosis *why);

END_C_DECLARATIONS
#endif

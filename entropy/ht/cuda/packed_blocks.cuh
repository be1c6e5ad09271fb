/* Lossless HT decoding is bound by the bus, and whole decode_blocks would be 4% of what crosses it.
 * So a list travels as each block's differences from a model, and a kernel puts it together. */
#ifndef ENTROPY_HT_CUDA_PACKED_BLOCKS_CUH
#define ENTROPY_HT_CUDA_PACKED_BLOCKS_CUH

#include "device/queue_cuda.cuh"
#include "model/work.h"

/* Like publish_list, for HT blocks. */
const decode_block *publish_ht_blocks(queue *q, const decode_block *blocks, uint32_t count);

#endif

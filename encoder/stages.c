#include "encoder/stages.h"

static const encode_stages cpu_stages = {copy_bytes_cpu,    pixel_load_cpu,    dwt_analyse_cpu,
                                         survey_blocks_cpu, search_blocks_cpu, mq_encode_cpu,
                                         ht_encode_cpu};

#ifdef GPUJ2K_HAS_KERNELS
static const encode_stages cuda_stages = {copy_bytes_cuda,    pixel_load_cuda,    dwt_analyse_cuda,
                                          survey_blocks_cuda, search_blocks_cuda, mq_encode_cuda,
                                          ht_encode_cuda};

const encode_stages *encode_stages_of(const queue *q) {
    return q->backend == GPUJ2K_CUDA ? &cuda_stages : &cpu_stages;
}
#else
const encode_stages *encode_stages_of(const queue *q) {
    (void)q;
    return &cpu_stages;
}
#endif

#include "decoder/stages.h"

/* The CPU's working memory is on its threads' stacks. */
static void mq_decode_in_spare_cpu(queue *q, const decode_block *blocks, size_t count,
                                   spare_list spare) {
    (void)spare;
    mq_decode_cpu(q, blocks, count);
}

static const decode_stages cpu_stages = {
    copy_bytes_cpu,  mq_decode_in_spare_cpu, ht_decode_cpu,    dwt_synthesise_cpu,
    pixel_store_cpu, pixel_render_cpu,       pixel_resize_cpu, pixel_blank_cpu};

#ifdef GPUJ2K_HAS_KERNELS
static const decode_stages cuda_stages = {
    copy_bytes_cuda,  mq_decode_in_spare_cuda, ht_decode_cuda,    dwt_synthesise_cuda,
    pixel_store_cuda, pixel_render_cuda,       pixel_resize_cuda, pixel_blank_cuda};

const decode_stages *decode_stages_of(const queue *q) {
    return q->backend == GPUJ2K_CUDA ? &cuda_stages : &cpu_stages;
}
#else
const decode_stages *decode_stages_of(const queue *q) {
    (void)q;
    return &cpu_stages;
}
#endif

#include "tests/support/queues.h"

#include <criterion/criterion.h>

#include "device/cuda.h"

void require_cuda(void) {
    diagnosis why = {0};
    if (!cuda_device_count(&why))
        cr_skip_test("%s", why.message);
}

queue *test_cuda_queue(void) {
    require_cuda();
    diagnosis why = {0};
    queue *q = cuda_queue_create(&(queue_setup){0}, &why);
    cr_assert_not_null(q, "%s", why.message);
    return q;
}

queue *test_cpu_queue(gpuj2k_cpu_level level, uint32_t threads) {
    diagnosis why = {0};
    queue *q =
        cpu_queue_create(&(queue_setup){.pool = pool_create(threads), .cpu_level = level}, &why);
    cr_assert_not_null(q, "%s", why.message);
    return q;
}

void test_queue_destroy(queue *q) {
    thread_pool *pool = q->pool;
    queue_destroy(q);
    pool_destroy(pool);
}

#ifndef GPUJ2K_HAS_KERNELS
void *test_queue_stream(queue *q) {
    (void)q;
    return NULL;
}
#endif

void *test_upload(queue *q, const void *host, size_t size) {
    uint8_t *backend = queue_take(q, size);
    cr_assert_not_null(backend, "%s", q->fault.message);
    q->ops->upload(q, &(transfer){(uint8_t *)host, backend, size, size, size > 0});
    cr_assert(queue_wait(q), "%s", q->fault.message);
    return backend;
}

void test_download(queue *q, void *host, const void *backend, size_t size) {
    q->ops->download(q, &(transfer){host, (uint8_t *)backend, size, size, size > 0});
    cr_assert(queue_wait(q), "%s", q->fault.message);
}

gpuj2k_codec *codec_with(gpuj2k_config config) {
    config.struct_size = sizeof config;
    if (config.backend == GPUJ2K_CUDA)
        require_cuda();
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    return codec;
}

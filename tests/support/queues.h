/* Queues for tests that call a stage directly. */
#ifndef TESTS_SUPPORT_QUEUES_H
#define TESTS_SUPPORT_QUEUES_H

#include "device/queue.h"

BEGIN_C_DECLARATIONS

/* Skips the test, saying so, when there is neither a GPU nor the emulation. */
void require_cuda(void);
/* Fills in the struct_size, and calls require_cuda for a CUDA codec. */
gpuj2k_codec *codec_with(gpuj2k_config config);
queue *test_cuda_queue(void);
/* With a pool of its own. A level that the processor lacks is lowered. */
queue *test_cpu_queue(gpuj2k_cpu_level level, uint32_t threads);
void test_queue_destroy(queue *q);
/* The cudaStream_t of a CUDA queue, for public calls that take one, or else NULL. */
void *test_queue_stream(queue *q);

/* Back-end memory that stages may write, filled from the host. */
void *test_upload(queue *q, const void *host, size_t size);
/* Waits, asserts that the queue has not failed, and copies back-end memory to the host. */
void test_download(queue *q, void *host, const void *backend, size_t size);

END_C_DECLARATIONS
#endif

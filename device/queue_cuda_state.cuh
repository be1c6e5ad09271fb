/* The inside of a CUDA queue, and its operations that move bytes. For device/ alone. */
#ifndef DEVICE_QUEUE_CUDA_STATE_CUH
#define DEVICE_QUEUE_CUDA_STATE_CUH

#include "base/list.h"
#include "device/place.h"
#include "device/queue.h"
#include "device/simt.cuh"

struct mirror {
    uint8_t *host, *device;
    size_t size, used, uploaded;
};

struct texture_source {
    void *rows;
    size_t pitch;
    uint32_t width, height, sample_bytes;
    uint32_t released_slabs; /* of the arena: after another, the address may be of other memory */
};

struct kept_texture {
    texture_source source;
    cudaTextureObject_t object;
};

struct cuda_queue {
    queue base;
    cuda_place place;
    cudaStream_t stream;
    int32_t brief_priority;
    cudaEvent_t idle, pixels_done, turn_over;
    bus_turns *bus;
    bool is_busy;
    pthread_mutex_t staging_lock;
    LIST_OF(kept_texture) textures;
    size_t textures_in_use;
    LIST_OF(mirror) mirrors;
    LIST_OF(void *) margins; /* still to be cleared */
    size_t open_mirror;      /* the one that small pieces go into, plus one */
};

inline cuda_queue *as_cuda(queue *q) { return reinterpret_cast<cuda_queue *>(q); }

/* Makes the queue's device current. False if the queue has failed. */
bool cuda_queue_enter(queue *q);

void *cuda_stage(queue *q, uint64_t size, void **visible_at);
bool cuda_reaches(queue *q, const void *host, size_t size);
void cuda_upload(queue *q, const transfer *rows);
void cuda_download(queue *q, const transfer *rows);
void cuda_download_results(queue *q, const transfer *row);
void cuda_clear(queue *q, void *backend, size_t size);
void cuda_clear_margin(queue *q, void *backend);
/* Once no kernel uses them. */
void cuda_reset_textures(cuda_queue *cuda, bool release);

#endif

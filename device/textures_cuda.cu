/* A queue's textures. Making one takes a lock in the driver, for which busy queues wait longer than
 * their kernels run. But the next chunk usually has the same images at the same addresses. So the
 * textures are kept in the order in which they were asked for, and are made anew only if they
 * differ.
 */
#include "device/queue_cuda.cuh"
#include "device/queue_cuda_state.cuh"

static bool is_same(const texture_source &a, const texture_source &b) {
    return a.rows == b.rows && a.pitch == b.pitch && a.width == b.width && a.height == b.height &&
           a.sample_bytes == b.sample_bytes && a.released_slabs == b.released_slabs;
}

static cudaError_t create_texture(cudaTextureObject_t *texture, const texture_source &source) {
    cudaResourceDesc samples = {};
    samples.resType = cudaResourceTypePitch2D;
    const auto bits = static_cast<int32_t>(8 * source.sample_bytes);
    samples.res.pitch2D = {source.rows,
                           {bits, 0, 0, 0, cudaChannelFormatKindUnsigned},
                           source.width,
                           source.height,
                           source.pitch};
    cudaTextureDesc fetching = {};
    fetching.addressMode[0] = fetching.addressMode[1] = cudaAddressModeClamp;
    fetching.filterMode = cudaFilterModeLinear;
    fetching.readMode = cudaReadModeNormalizedFloat;
    return cudaCreateTextureObject(texture, &samples, &fetching, nullptr);
}

static void destroy_from(cuda_queue *cuda, size_t first) {
    while (cuda->textures.count > first)
        (void)cudaDestroyTextureObject(cuda->textures.items[--cuda->textures.count].object);
}

/* It takes the place of those that are not in use. */
static bool add_texture(queue *q, const texture_source &source) {
    cuda_queue *cuda = as_cuda(q);
    if (!cuda_queue_enter(q))
        return false;
    destroy_from(cuda, cuda->textures_in_use);
    if (!list_push(&cuda->textures, kept_texture{source, 0})) {
        queue_fail_memory(q);
        return false;
    }
    cudaTextureObject_t *object = &cuda->textures.items[cuda->textures_in_use].object;
    if (cuda_queue_check(q, create_texture(object, source), "creating a texture"))
        return true;
    cuda->textures.count--;
    return false;
}

cudaTextureObject_t cuda_queue_texture(queue *q, void *rows, size_t pitch, uint2 size,
                                       uint32_t sample_bytes) {
    cuda_queue *cuda = as_cuda(q);
    const texture_source source = {rows,   pitch,        size.x,
                                   size.y, sample_bytes, q->working.released_slabs};
    const size_t next = cuda->textures_in_use;
    const bool is_kept =
        next < cuda->textures.count && is_same(cuda->textures.items[next].source, source);
    return is_kept || add_texture(q, source) ? cuda->textures.items[cuda->textures_in_use++].object
                                             : 0;
}

void cuda_reset_textures(cuda_queue *cuda, bool release) {
    cuda->textures_in_use = 0;
    if (release)
        destroy_from(cuda, 0);
}

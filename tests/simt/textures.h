/* The one kind of texture that the project makes: see cuda_queue_texture. */
#ifndef TESTS_SIMT_TEXTURES_H
#define TESTS_SIMT_TEXTURES_H

#include <cmath>

#include "tests/simt/runtime.h"
#include "tests/simt/watch.h"

enum cudaResourceType { cudaResourceTypePitch2D };
enum cudaChannelFormatKind { cudaChannelFormatKindUnsigned };
enum cudaTextureAddressMode { cudaAddressModeClamp };
enum cudaTextureFilterMode { cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeNormalizedFloat };

struct simt_texture {
    void *devPtr;
    struct {
        int32_t x, y, z, w;
        cudaChannelFormatKind f;
    } desc;
    size_t width, height, pitchInBytes;
};
using cudaTextureObject_t = uintptr_t;

struct cudaResourceDesc {
    cudaResourceType resType;
    struct {
        simt_texture pitch2D;
    } res;
};

struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
};

inline cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture,
                                           const cudaResourceDesc *from,
                                           const cudaTextureDesc * /*fetching*/,
                                           const void * /*view*/) {
    const simt_texture &rows = from->res.pitch2D;
    if (reinterpret_cast<uintptr_t>(rows.devPtr) % 512 || rows.pitchInBytes % 32)
        return cudaErrorInvalidValue;
    *texture = reinterpret_cast<uintptr_t>(new simt_texture(rows));
    return cudaSuccess;
}

inline cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
    delete reinterpret_cast<simt_texture *>(texture);
    return cudaSuccess;
}

inline float simt_texel(const simt_texture &rows, float x, float y) {
    const auto inside = [](float at, size_t size) {
        return static_cast<size_t>(std::fmin(std::fmax(at, 0.0F), static_cast<float>(size - 1)));
    };
    const uint8_t *row =
        static_cast<uint8_t *>(rows.devPtr) + inside(y, rows.height) * rows.pitchInBytes;
    const size_t column = inside(x, rows.width);
    return rows.desc.x == 8
               ? static_cast<float>(row[column]) / 255
               : static_cast<float>(reinterpret_cast<const uint16_t *>(row)[column]) / 65535;
}

/* Like the hardware, it blends with weights of eight fractional bits. */
template <typename Value> Value tex2D(cudaTextureObject_t texture, float x, float y) {
    SIMT_WATCH(set_watching(false)); /* the description is the host's */
    const simt_texture rows = *reinterpret_cast<simt_texture *>(texture);
    SIMT_WATCH(set_watching(true));
    const float left = std::floor(x - 0.5F), top = std::floor(y - 0.5F);
    const float right = std::round((x - 0.5F - left) * 256) / 256;
    const float lower = std::round((y - 0.5F - top) * 256) / 256;
    const auto along = [&](float row) {
        return (1 - right) * simt_texel(rows, left, row) + right * simt_texel(rows, left + 1, row);
    };
    return (1 - lower) * along(top) + lower * along(top + 1);
}

#endif

#include "entropy/ht/cuda/packed_blocks.cuh"

#include "base/list.h"

constexpr uint32_t THREADS = 256;

static_assert(sizeof(decode_block) == 72, "a new field belongs in packed_block or in is_like");

struct packed_block {
    uint32_t model;
    int32_t data, target; /* in bytes from the model's */
    uint16_t cleanup_length, refinement_length;
    uint32_t width : 11, height : 11, first_plane : 5, passes : 2;
};

SHARED_INLINE bool is_whole(const decode_block &block) {
    return block.crop_width == block.shape.width && block.crop_height == block.shape.height;
}

static __global__ void unpack_blocks(decode_block *blocks, const packed_block *packed,
                                     const decode_block *models, uint32_t count) {
    const uint32_t index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= count)
        return;
    const packed_block own = packed[index];
    decode_block block = models[own.model];
    if (is_whole(block)) {
        block.crop_width = block.shape.width = own.width;
        block.crop_height = block.shape.height = own.height;
    }
    block.data += own.data;
    block.target = static_cast<uint8_t *>(block.target) + own.target;
    block.cleanup_length = own.cleanup_length;
    block.length = uint32_t{own.cleanup_length} + own.refinement_length;
    block.shape.first_plane = own.first_plane;
    block.shape.passes = own.passes;
    blocks[index] = block;
}

static intptr_t distance(const void *from, const void *to) {
    return reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from);
}

static bool fits(intptr_t value) { return value == static_cast<int32_t>(value); }

static bool is_like(const decode_block &block, const decode_block &model) {
    return block.fault == model.fault && block.pitch == model.pitch && block.step == model.step &&
           block.shape.magnitude_planes == model.shape.magnitude_planes &&
           block.shape.style == model.shape.style &&
           block.shape.orientation == model.shape.orientation &&
           block.shape.element == model.shape.element && block.roi_shift == model.roi_shift &&
           block.as_indices == model.as_indices && is_whole(block) && is_whole(model) &&
           fits(distance(model.target, block.target)) &&
           (!block.shape.passes || (model.data && fits(distance(model.data, block.data))));
}

static packed_block pack(const decode_block &block, const decode_block &model, size_t number) {
    return {static_cast<uint32_t>(number),
            static_cast<int32_t>(block.shape.passes ? distance(model.data, block.data) : 0),
            static_cast<int32_t>(distance(model.target, block.target)),
            static_cast<uint16_t>(block.cleanup_length),
            static_cast<uint16_t>(block.length - block.cleanup_length),
            block.shape.width & 0x7FFU,
            block.shape.height & 0x7FFU,
            block.shape.first_plane & 0x1FU,
            block.shape.passes & 3U};
}

const decode_block *publish_ht_blocks(queue *q, const decode_block *blocks, uint32_t count) {
    const staged_list<packed_block> packed = stage_list<packed_block>(q, count);
    LIST_OF(decode_block) models = {};
    for (uint32_t i = 0; packed.host && i < count; i++) {
        if ((!i || !is_like(blocks[i], models.items[models.count - 1])) &&
            !list_push(&models, blocks[i])) {
            queue_fail_memory(q);
            break;
        }
        packed.host[i] = pack(blocks[i], models.items[models.count - 1], models.count - 1);
    }
    const decode_block *published = publish_list(q, models.items, models.count);
    auto *unpacked = static_cast<decode_block *>(queue_take(q, count * sizeof *blocks));
    LAUNCH(q, unpack_blocks, ceil_divide(count, THREADS), THREADS, 0, unpacked, packed.device,
           published, count);
    list_free(&models);
    return unpacked;
}

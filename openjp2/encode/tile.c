#include "openjp2/encode/tile.h"

#include <stdlib.h>
#include <string.h>

#include "openjp2/scratch.h"

tile_job *tile_job_create(const encode_plan *plan, rect area, uint32_t threads) {
    tile_job *self = calloc(1, sizeof *self + plan->component_count * sizeof(gpuj2k_plane));
    if (!self)
        return NULL;
    self->area = area;
    for (uint32_t c = 0; c < plan->component_count; c++) {
        gpuj2k_plane *plane = &self->planes[c];
        *plane = plan->planes[c];
        plane_fit(plane, area, 0);
        self->samples += plane->size / sample_bytes(plane);
        self->packed_bytes += plane->size;
    }
    self->pixels = (gpuj2k_pixels){.struct_size = sizeof self->pixels,
                                   .width = area.x1 - area.x0,
                                   .height = area.y1 - area.y0,
                                   .components = plan->component_count,
                                   .planes = self->planes,
                                   .channels = plan->channels};
    self->coding = plan->coding;
    self->coding.x_origin = self->coding.tile_x_origin = area.x0;
    self->coding.y_origin = self->coding.tile_y_origin = area.y0;
    self->sink = GPUJ2K_INIT(gpuj2k_sink);
    self->work.encode = (gpuj2k_encode_job){sizeof(gpuj2k_encode_job), .from = &self->pixels,
                                            .coding = &self->coding, .to = &self->sink};
    self->work.threads = threads;
    return self;
}

static bool fills_its_type(const gpuj2k_plane *plane, const gpuj2k_channel *channel) {
    return channel->bits == 8 * sample_bytes(plane);
}

bool tile_job_take_data(tile_job *self, const encode_plan *plan, const uint8_t *data,
                        bool may_borrow) {
    const uint32_t count = plan->component_count;
    uintptr_t address = (uintptr_t)data;
    for (uint32_t c = 0; c < count; address += self->planes[c++].size)
        may_borrow &= address % sample_bytes(&self->planes[c]) == 0 &&
                      fills_its_type(&self->planes[c], &plan->channels[c]);
    if (!may_borrow &&
        !(self->own_samples = scratch_take(self->packed_bytes + count * sizeof(int32_t))))
        return false;
    uint8_t *next = self->own_samples;
    for (gpuj2k_plane *plane = self->planes; plane < self->planes + count; data += plane++->size) {
        plane->data = next ? memcpy(next, data, plane->size) : (void *)data;
        if (next)
            next += (plane->size + sizeof(int32_t) - 1) & ~(sizeof(int32_t) - 1);
    }
    return true;
}

/* Two loops, since the first one vectorises and nearly always finds nothing. */
#define DEFINE_CLIP(name, type)                                                                    \
    static bool name(void *row, uint32_t count, int32_t lowest, uint32_t bits) {                   \
        type *samples = row; /* NOLINT(bugprone-macro-parentheses): a type */                      \
        uint32_t all = 0;                                                                          \
        for (uint32_t x = 0; x < count; x++)                                                       \
            all |= (uint32_t)samples[x] - (uint32_t)lowest;                                        \
        const int32_t highest = lowest + (int32_t)((1U << bits) - 1);                              \
        for (uint32_t x = 0; all >> bits && x < count; x++)                                        \
            samples[x] = (type)SMALLER(LARGER(samples[x], lowest), highest);                       \
        return all >> bits;                                                                        \
    }

DEFINE_CLIP(clip_u8, uint8_t)
DEFINE_CLIP(clip_s8, int8_t)
DEFINE_CLIP(clip_u16, uint16_t)
DEFINE_CLIP(clip_s16, int16_t)
DEFINE_CLIP(clip_s32, int32_t)

bool tile_job_clip(tile_job *self, const encode_plan *plan) {
    static bool (*const clips[])(void *, uint32_t, int32_t, uint32_t) = {[GPUJ2K_U8] = clip_u8,
                                                                         [GPUJ2K_S8] = clip_s8,
                                                                         [GPUJ2K_U16] = clip_u16,
                                                                         [GPUJ2K_S16] = clip_s16,
                                                                         [GPUJ2K_S32] = clip_s32};
    bool was_outside = false;
    for (uint32_t c = 0; c < plan->component_count; c++) {
        const gpuj2k_plane *plane = &self->planes[c];
        const gpuj2k_channel *channel = &plan->channels[c];
        if (!plane->width || fills_its_type(plane, channel))
            continue;
        const int32_t lowest =
            channel->flags & GPUJ2K_CHANNEL_SIGNED ? -(1 << (channel->bits - 1)) : 0;
        const size_t stride =
            plane->y_stride ? (size_t)plane->y_stride : (size_t)plane->width * sample_bytes(plane);
        for (uint32_t y = 0; y < plane->height; y++)
            was_outside |= clips[plane->sample_type]((uint8_t *)plane->data + y * stride,
                                                     plane->width, lowest, channel->bits);
    }
    return was_outside;
}

void tile_job_aim(tile_job *self, const encode_plan *plan, uint32_t tile, overheads outside) {
    self->tile = tile;
    self->coding.progressions = self->progressions;
    for (uint32_t i = 0; i < plan->progression_count; i++)
        if (plan->progression_tiles[i] == tile)
            self->progressions[self->coding.progression_count++] = plan->progressions[i];
    layers_aim(&self->coding, self->caps, plan, tile, outside);
}

/* The sink has room for the worst case, but only the pages that get bytes are ever touched. A job
 * that the library refuses has no bound, and is started all the same to hear why. */
bool tile_job_start(tile_job *self) {
    if (!self->samples)
        return true;
    self->sink.capacity = gpuj2k_encode_bound(&self->work.encode);
    self->sink.data = scratch_take(self->sink.capacity);
    if (self->sink.data)
        task_start(&self->work);
    return self->sink.data != NULL;
}

void tile_job_destroy(tile_job *self) {
    if (!self)
        return;
    task_abandon(&self->work);
    scratch_give_back(self->own_samples);
    scratch_give_back(self->sink.data);
    free(self);
}

/* One tile as a job of its own: an image that lies where the tile does on the reference grid. Its
 * tile-parts are then those of the tile, and only their headers need changing. */
#ifndef OPENJP2_ENCODE_TILE_H
#define OPENJP2_ENCODE_TILE_H

#include "openjp2/encode/layers.h"
#include "openjp2/scheduler.h"

typedef struct tile_job {
    struct tile_job *next;
    uint32_t tile;
    rect area;
    uint64_t samples, packed_bytes;
    void *own_samples;
    task work;
    gpuj2k_pixels pixels;
    gpuj2k_coding coding;
    gpuj2k_sink sink;
    uint64_t caps[MOST_LAYERS];
    gpuj2k_progression progressions[MOST_PROGRESSIONS];
    gpuj2k_plane planes[]; /* sized for packed tile data, which the caller provides */
} tile_job;

/* NULL if memory has run out. */
tile_job *tile_job_create(const encode_plan *plan, rect area, uint32_t threads);
/* The planes one after the other. They are copied unless they may be borrowed, and can be. */
bool tile_job_take_data(tile_job *self, const encode_plan *plan, const uint8_t *data,
                        bool may_borrow);
/* Brings the samples within their depth, and says whether any was outside. */
bool tile_job_clip(tile_job *self, const encode_plan *plan);
/* Adds the tile's progressions and targets to the coding. */
void tile_job_aim(tile_job *self, const encode_plan *plan, uint32_t tile, overheads outside);
/* A job with no samples starts nothing, and ends with no bytes. False if memory has run out. */
bool tile_job_start(tile_job *self);
void tile_job_destroy(tile_job *self);

#endif

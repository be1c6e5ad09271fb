/* The tiles of an open image whose packet headers are kept, so that many regions or strips of one
 * tile cost one parse. A tile is with one thread at a time. */
#ifndef DECODER_TILE_CACHE_H
#define DECODER_TILE_CACHE_H

#include "container/packets/tile_reader.h"

/* A cap that docs/safety.md promises. Only the headers of a single tile may go beyond it. */
enum { MOST_CACHED_BYTES = 128 << 20 };

typedef struct {
    tile_reader *reader;
    size_t bytes;
    bool is_lent;
} tile_slot;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    tile_slot *slots; /* made at first use */
    uint32_t count, next_victim;
    size_t bytes;
} tile_cache;

void tile_cache_init(tile_cache *cache, uint32_t tiles);
void tile_cache_destroy(tile_cache *cache);

/* Waits for the tile's slot, and gives what it holds, which may be NULL. */
bool tile_cache_borrow(tile_cache *cache, uint32_t tile, tile_reader **reader, diagnosis *why);
/* Frees the slot, leaving this reader in it, which may be NULL. */
void tile_cache_return(tile_cache *cache, uint32_t tile, tile_reader *reader);

#endif

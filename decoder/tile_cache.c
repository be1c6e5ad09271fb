#include "decoder/tile_cache.h"

void tile_cache_init(tile_cache *cache, uint32_t tiles) {
    *cache = (tile_cache){.count = tiles};
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->returned, NULL);
}

void tile_cache_destroy(tile_cache *cache) {
    if (!cache->count)
        return;
    for (uint32_t i = 0; cache->slots && i < cache->count; i++)
        tile_reader_destroy(cache->slots[i].reader);
    free(cache->slots);
    pthread_cond_destroy(&cache->returned);
    pthread_mutex_destroy(&cache->lock);
}

static tile_reader *empty_slot(tile_cache *cache, tile_slot *slot) {
    tile_reader *reader = slot->reader;
    cache->bytes -= slot->bytes;
    slot->reader = NULL;
    slot->bytes = 0;
    return reader;
}

bool tile_cache_borrow(tile_cache *cache, uint32_t tile, tile_reader **reader, diagnosis *why) {
    pthread_mutex_lock(&cache->lock);
    if (!cache->slots)
        cache->slots = calloc(cache->count, sizeof(tile_slot));
    tile_slot *slot = cache->slots ? &cache->slots[tile] : NULL;
    while (slot && slot->is_lent)
        pthread_cond_wait(&cache->returned, &cache->lock);
    if (slot) {
        *reader = empty_slot(cache, slot);
        slot->is_lent = true;
    }
    pthread_mutex_unlock(&cache->lock);
    return slot || fail_memory(why);
}

void tile_cache_return(tile_cache *cache, uint32_t tile, tile_reader *reader) {
    const size_t bytes = reader ? tile_reader_bytes(reader) : 0;
    pthread_mutex_lock(&cache->lock);
    while (reader && cache->bytes && cache->bytes + bytes > MOST_CACHED_BYTES) {
        tile_reader_destroy(empty_slot(cache, &cache->slots[cache->next_victim]));
        cache->next_victim = (cache->next_victim + 1) % cache->count;
    }
    cache->slots[tile] = (tile_slot){.reader = reader, .bytes = bytes};
    cache->bytes += bytes;
    pthread_cond_broadcast(&cache->returned);
    pthread_mutex_unlock(&cache->lock);
}

/* A *scan* is one pass through a file's tiles. GDAL makes it with a new codec and stream for each
 * tile, on many threads, and nothing tells us that those are one file. So scans belong to the
 * process, and are told apart by their headers, their stream's length and the manner of decoding.
 * That may confuse two files, which costs only time: a tile that was started early is used only if
 * its bytes equal those that the client's own stream gives when it asks.
 *
 * Threads ask slightly out of order, so a scan keeps a mark for each tile that has been asked for.
 * It goes ahead by as many tiles as the unbroken run of marks has. A client that jumps about
 * therefore starts nothing, and one that stops wastes no more than it has used. */
#include "openjp2/decode/read_ahead.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SCANS = 4,
    /* The run that counts as a scan. A patch of a slide often spans two tiles. */
    SHORTEST_RUN = 3,
    /* Of each scan: enough to fill a GPU, and 256 MiB as 32-bit words. */
    MOST_SAMPLES_AHEAD = 64 << 20,
    MOST_TILES_AHEAD = 256
};

typedef struct early_tile {
    struct early_tile *next;
    uint32_t tile;
    excerpt bytes;
    decoding *work;
} early_tile;

typedef struct {
    uint64_t header_hash, length;
    uint32_t tiles, flags, reduce, layers;
    uint64_t is_packed; /* this wide so that the key has no padding */
} scan_key;

typedef struct {
    scan_key key;
    uint64_t number, last_use; /* the number is 0 for no scan */
    bool *was_asked;
    uint32_t started_end;
    early_tile *started;
} scan;

static pthread_mutex_t scans_lock = PTHREAD_MUTEX_INITIALIZER;
static scan scans[MOST_SCANS];
static uint64_t uses;

static void lock(void) { pthread_mutex_lock(&scans_lock); }
static void unlock(void) { pthread_mutex_unlock(&scans_lock); }

/* Threads that the child lacks may have held the locks of those tiles' images. */
static void forget_in_child(void) {
    memset(scans, 0, sizeof scans);
    unlock();
}

static void watch_forks(void) { (void)pthread_atfork(lock, unlock, forget_in_child); }

/* Without the lock, since it waits for the tiles that have begun. */
static void discard(early_tile *list) {
    for (early_tile *next; list; list = next) {
        next = list->next;
        decoding_destroy(list->work);
        excerpt_free(&list->bytes);
        free(list);
    }
}

static scan_key key_of(const tile_request *request) {
    const uint64_t fnv_prime = 0x100000001B3;
    const byte_buffer *header = &request->headers->bytes;
    const gpuj2k_view *view = &request->manner->view;
    scan_key key = {.length = request->from->length,
                    .tiles = tile_count(&request->headers->tiling),
                    .flags = view->flags,
                    .reduce = view->reduce,
                    .layers = view->layers,
                    .is_packed = request->manner->is_packed};
    for (size_t i = 0; i < header->size; i++)
        key.header_hash = (key.header_hash ^ header->data[i]) * fnv_prime;
    return key;
}

/* A tile that is asked for again begins a new scan. NULL if memory has run out. */
static scan *scan_for(const scan_key *key, uint32_t tile, early_tile **unwanted) {
    scan *chosen = scans;
    bool is_same = false;
    for (scan *each = scans; each < scans + MOST_SCANS && !is_same; each++) {
        is_same = each->number && !memcmp(&each->key, key, sizeof *key);
        chosen = is_same || each->last_use < chosen->last_use ? each : chosen;
    }
    if (is_same && !chosen->was_asked[tile])
        return chosen;
    *unwanted = chosen->started;
    free(chosen->was_asked);
    *chosen = (scan){.key = *key, .was_asked = calloc(key->tiles, sizeof(bool))};
    chosen->number = chosen->was_asked ? ++uses : 0;
    return chosen->was_asked ? chosen : NULL;
}

static uint32_t most_tiles_ahead(const tile_request *request) {
    const file_headers *headers = request->headers;
    const rect tile = area_of_tile(&headers->tiling, request->tile);
    const rect whole = {0, 0, SMALLER(headers->tiling.tile_width, headers->info.width),
                        SMALLER(headers->tiling.tile_height, headers->info.height)};
    const uint64_t pixels = LARGER(rect_count(tile), rect_count(whole));
    return (uint32_t)SMALLER(MOST_SAMPLES_AHEAD / pixels / headers->info.components,
                             MOST_TILES_AHEAD);
}

static tiles_ahead go_ahead(scan *self, uint32_t tile, uint32_t most) {
    uint32_t first = tile, end = tile + 1;
    while (first && tile - first < MOST_TILES_AHEAD && self->was_asked[first - 1])
        first--;
    while (end < self->key.tiles && end - tile < MOST_TILES_AHEAD && self->was_asked[end])
        end++;
    const uint32_t run = end - first, reach = run < SHORTEST_RUN ? 0 : SMALLER(run, most);
    const tiles_ahead next = {self->number, LARGER(end, self->started_end),
                              SMALLER(end + reach, self->key.tiles)};
    self->started_end = reach ? LARGER(next.end, self->started_end) : self->started_end;
    return next;
}

/* Takes out the tile itself, and adds those that the scan has left behind to the unwanted. */
static early_tile *take_started(scan *self, uint32_t tile, uint32_t most, early_tile **unwanted) {
    early_tile *found = NULL;
    for (early_tile **link = &self->started, *each; (each = *link);) {
        early_tile **list = each->tile == tile         ? &found
                            : each->tile + most < tile ? unwanted
                                                       : NULL;
        if (list) {
            *link = each->next;
            each->next = *list;
            *list = each;
        } else {
            link = &each->next;
        }
    }
    return found;
}

decoding *read_ahead_claim(const tile_request *request, excerpt *fetched, tiles_ahead *next) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    pthread_once(&watching, watch_forks);
    const scan_key key = key_of(request);
    const uint32_t most = most_tiles_ahead(request);
    early_tile *unwanted = NULL, *found = NULL;
    *next = (tiles_ahead){0};
    lock();
    scan *own = scan_for(&key, request->tile, &unwanted);
    if (own) {
        own->last_use = ++uses;
        own->was_asked[request->tile] = true;
        found = take_started(own, request->tile, most, &unwanted);
        *next = go_ahead(own, request->tile, most);
    }
    unlock();
    decoding *claimed = NULL;
    if (found && !fetched->bytes.has_failed && found->bytes.bytes.size == fetched->bytes.size &&
        !memcmp(found->bytes.bytes.data, fetched->bytes.data, fetched->bytes.size)) {
        const excerpt own_bytes = *fetched;
        *fetched = found->bytes;
        found->bytes = own_bytes;
        claimed = found->work;
        found->work = NULL;
    }
    discard(found);
    discard(unwanted);
    return claimed;
}

/* False if the scan has ended meanwhile. A tile that has been asked for meanwhile is dropped. */
static bool keep(early_tile *early, uint64_t number) {
    bool goes_on = false;
    lock();
    for (scan *each = scans; each < scans + MOST_SCANS && !goes_on; each++) {
        goes_on = each->number == number;
        if (goes_on && !each->was_asked[early->tile]) {
            early->next = each->started;
            each->started = early;
            early = NULL;
        }
    }
    unlock();
    discard(early);
    return goes_on;
}

void read_ahead_start(const tile_request *request, tiles_ahead next) {
    const grid *tiling = &request->headers->tiling;
    for (uint32_t tile = next.first; tile < next.end; tile++) {
        early_tile *early = calloc(1, sizeof *early);
        if (!early)
            return;
        early->tile = tile;
        early->bytes =
            excerpt_fetch(request->headers, request->index, request->from, tile_cell(tiling, tile));
        early->work =
            decoding_start(&early->bytes, tiling, area_of_tile(tiling, tile), request->manner);
        if (early->work)
            early->work->was_started_early = true;
        if (!keep(early, next.scan))
            return;
    }
}

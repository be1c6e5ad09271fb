/* What the whole of a file shows without being decoded.
 *
 * Opening a file has already found its tile-parts, and those nearly always tell whether it is whole
 * and where its first codestream ends. They do not if the last one's length is in doubt, or if EOC
 * is missing and a tile does not say how many parts it has. Only then are that tile's packet
 * headers read without being asked for, and they are left in the image's cache for the decode that
 * follows. */
#include "base/cpu.h"
#include "base/sized.h"
#include "container/codestream/codestream_count.h"
#include "decoder/bands.h"
#include "decoder/image.h"

typedef struct {
    const gpuj2k_image *image;
    const part_index *index;
    bool reads_every_packet, is_lossless;
    uint64_t own_bytes; /* for one tile's packet headers; 0 until the default is needed */
    uint64_t first_end; /* of the first codestream's packets, as far as it is known */
} inspector;

static bool blocks_are_complete(const tile_reader *tile, diagnosis *why) {
    bool are_complete = true;
    for (band_region band = {0}; next_band_of_tile(tile, &band);) {
        are_complete &= coding_is_reversible(&tile->headers.coding.components[band.component]);
        are_complete &= band_is_complete(&band, why);
    }
    return are_complete;
}

static bool ends_openly(const inspector *in, uint32_t tile) {
    return in->index->is_open_ended && in->index->last.tile == tile;
}

/* PLT that adds up to the rest of the data shows as well as the packets that nothing follows. */
static bool lengths_suffice(const inspector *in, const tile_reader *tile) {
    return !in->reads_every_packet && !in->index->is_cut && tile_reader_uses_lengths(tile);
}

static void read_packets(inspector *in, uint32_t index, diagnosis *why) {
    codestream *stream = in->image->stream;
    const bool uses_cache = !in->reads_every_packet;
    in->own_bytes = in->own_bytes ? in->own_bytes : cpu_machine().memory_bytes / 2;
    const tile_budget budget = {NULL, max_u64(in->own_bytes, MOST_CACHED_BYTES)};
    tile_reader *tile = NULL;
    if (uses_cache && !tile_cache_borrow(in->image->tiles, index, &tile, why))
        return;
    if (!tile)
        tile = tile_reader_create(stream, index, budget, why);
    if (tile && !lengths_suffice(in, tile)) {
        tile->keeps_last_pieces = !uses_cache;
        read_tile_packets(&tile, stream, budget, why);
        if (tile && ends_openly(in, index))
            in->first_end = max_u64(tile->offset, in->index->last.offset);
    }
    if (tile && in->reads_every_packet)
        in->is_lossless &= blocks_are_complete(tile, why);
    if (!uses_cache || failed(why)) {
        tile_reader_destroy(tile);
        tile = NULL;
    }
    if (uses_cache)
        tile_cache_return(in->image->tiles, index, tile);
}

static void inspect_tile(inspector *in, uint32_t tile, diagnosis *why) {
    size_t count;
    const tile_part *parts = parts_of_tile(in->index, tile, &count);
    const size_t declared = parts_declared(parts, count);
    const bool is_in_doubt = !count || ends_openly(in, tile) || declared > count ||
                             (in->index->is_cut && declared != count);
    diagnosis own = {0};
    if (in->reads_every_packet || is_in_doubt)
        read_packets(in, tile, &own);
    diagnosis_merge(why, &own);
}

static gpuj2k_inspection inspect(const gpuj2k_image *image, bool reads_every_packet,
                                 diagnosis *why) {
    codestream *stream = image->stream;
    inspector in = {.image = image,
                    .index = codestream_parts(stream, reads_every_packet, why),
                    .reads_every_packet = reads_every_packet,
                    .is_lossless = reads_every_packet,
                    .own_bytes = stream->limits.host_bytes};
    if (!in.index)
        return (gpuj2k_inspection){.codestreams = 1};
    const tile_part *last = &in.index->last;
    in.first_end = max_u64(last->offset + last->length, stream->data.start);
    if (in.first_end > stream->data.end)
        record_error_at(why, GPUJ2K_E_TRUNCATED, stream->data.end,
                        "the file is truncated in the packets of tile %u", last->tile);
    const uint32_t tiles = tile_count(&stream->size);
    if (reads_every_packet || in.index->is_cut)
        tile_components_are_allowed(stream, min_u64(tiles, in.index->parts.count), why);
    for (uint32_t tile = 0; tile < tiles && !failed(why); tile++)
        inspect_tile(&in, tile, why);
    in.is_lossless &= !failed(why) && !(why->warnings & GPUJ2K_W_MISSING_LAYERS);
    const uint32_t further =
        count_further_codestreams(&image->source, &image->file, in.first_end, why);
    if (image->file.is_cut)
        record_error_at(why, GPUJ2K_E_TRUNCATED, image->source.size,
                        "the file is truncated inside a box that follows its codestream");
    return (gpuj2k_inspection){.codestreams = 1 + further, .lossless = in.is_lossless};
}

gpuj2k_status gpuj2k_inspect(const gpuj2k_image *image, uint32_t depth,
                             gpuj2k_inspection *inspection, gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_inspection ours = {0};
    if (!image || !sized_write(inspection, &ours, sizeof ours)) {
        record_error(&why, GPUJ2K_E_ARGUMENT,
                     "the image is NULL, or the inspection has no valid struct_size");
    } else if (depth > GPUJ2K_INSPECT_PACKETS) {
        record_error(&why, GPUJ2K_E_UNSUPPORTED, "depth %u of inspection is unknown", depth);
    } else {
        why.warnings = image->warnings;
        ours = inspect(image, depth == GPUJ2K_INSPECT_PACKETS, &why);
        sized_write(inspection, &ours, sizeof ours);
    }
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

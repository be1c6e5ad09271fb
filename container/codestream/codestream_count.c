/* Anything may lie between two codestreams: padding, the boxes of a second file, the item tags of
 * DICOM. So the next one is found by its SOC and SIZ, and then stepped over from one tile-part to
 * the next. Only the bytes in between are searched, and an ordinary file has none. */
#include "container/codestream/codestream_count.h"

#include "container/codestream/tile_parts.h"

/* Gives the offset from which to search on: inside the last tile-part, if its end is not known. */
static uint64_t step_over_codestream(source_reader *reader, byte_range range, bool *is_open_ended,
                                     diagnosis *why) {
    segment next = {.end = range.start + 2};
    while (next.code != MARKER_SOT && next.code != MARKER_EOC && next.code != MARKER_SOC)
        if (!segment_read(reader, next.end, range.end, &next, why))
            return next.end;
    if (next.code != MARKER_SOT)
        return next.offset;
    part_index index = {0};
    parts_walk(&index, reader->source, (byte_range){next.offset, range.end}, MAX_TILES, why);
    list_free(&index.parts);
    *is_open_ended = index.is_open_ended;
    const uint64_t end = index.last.offset + (index.is_open_ended ? SOT_BYTES : index.last.length);
    if (end > range.end)
        record_error_at(why, GPUJ2K_E_TRUNCATED, range.end,
                        "the file is truncated inside a further codestream");
    return max_u64(end, next.end);
}

/* The walk of an open-ended codestream looks at the far end of the range. So that this is not done
 * again for each, all that follows the first of them is searched. */
static uint64_t count_in(source_reader *reader, byte_range range, diagnosis *why) {
    uint64_t count = 0;
    for (bool only_searches = false; find_codestream(reader, &range, why); count++) {
        diagnosis own = {0};
        range.start = only_searches ? range.start + 1
                                    : step_over_codestream(reader, range, &only_searches, &own);
        own.warnings = 0; /* they would be taken for the first codestream's */
        diagnosis_merge(why, &own);
    }
    return count;
}

uint32_t count_further_codestreams(const gpuj2k_source *source, const box_list *file,
                                   uint64_t first_end, diagnosis *why) {
    source_reader reader = {.source = source};
    uint64_t count = count_in(&reader, (byte_range){first_end, file->codestream.end}, why);
    for (size_t i = 0; i < file->boxes.count; i++) {
        const gpuj2k_box *box = &file->boxes.items[i];
        const uint64_t start = box->offset + box->header_size;
        if (start != file->codestream.start && box_is_any_of(box, "jp2cj2cxmdat"))
            count += count_in(&reader, (byte_range){start, start + box->size}, why);
    }
    if (file->boxes.count)
        count += count_in(&reader, (byte_range){file->end, source->size}, why);
    reader_close(&reader);
    return (uint32_t)min_u64(count, UINT32_MAX - 1);
}

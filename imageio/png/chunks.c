#include "imageio/png/chunks.h"
#include "imageio/metadata/icc.h"
#include "imageio/png/errors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 }; /* a chunk's length, type and checksum */

typedef struct {
    const uint8_t *type, *data;
    size_t size, end;
} png_chunk;

static bool read_chunk(const input_file *file, size_t at, png_chunk *chunk) {
    if (at > file->size || file->size - at < FRAME_BYTES)
        return false;
    const size_t size = png_get_uint_32(file->data + at);
    *chunk = (png_chunk){file->data + at + 4, file->data + at + 8, size, at + FRAME_BYTES + size};
    return chunk->end <= file->size;
}

static bool chunk_is(const png_chunk *chunk, const char *type) {
    return !memcmp(chunk->type, type, 4);
}

static uint64_t count_files_after(const input_file *file, size_t at) {
    static const char start[] = "\x89PNG\r\n\x1A\n\0\0\0\x0DIHDR";
    const uint8_t *end = file->data + file->size;
    uint64_t count = 0;
    for (const uint8_t *next = file->data + at;
         (next = memmem(next, (size_t)(end - next), start, sizeof start - 1)); next++)
        count++;
    return count;
}

bool png_find_layout(const input_file *file, png_layout *layout, remarks *notes) {
    *layout = (png_layout){0};
    uint64_t images = 1, announced = 0;
    png_chunk chunk;
    for (size_t at = SIGNATURE_BYTES; !layout->end; at = chunk.end) {
        if (!read_chunk(file, at, &chunk))
            return refuse(notes, "the PNG file is truncated: a chunk passes its end");
        if (chunk_is(&chunk, "IDAT")) {
            layout->rows_start = layout->rows_start ? layout->rows_start : at;
            layout->rows_end = chunk.end;
        } else if (chunk_is(&chunk, "IEND")) {
            layout->last_start = at;
            layout->end = chunk.end;
        }
        announced =
            chunk_is(&chunk, "acTL") && chunk.size >= 4 ? png_get_uint_32(chunk.data) : announced;
        /* A frame that starts before the rows is those rows. */
        images += chunk_is(&chunk, "fcTL") && layout->rows_start;
    }
    if (images > 1 || announced > 1)
        return refuse_several(images > announced ? images : announced, "an animated PNG", NULL,
                              notes);
    images += count_files_after(file, layout->end);
    if (images > 1)
        return refuse_several(images, "one PNG file after another", NULL, notes);
    return layout->rows_start || refuse(notes, "the PNG file has no rows");
}

/* cICP outranks a profile, that outranks sRGB, and that outranks gAMA and cHRM (PNG 3, 4.3). */
static bool describe_colour(png_structp png, png_infop info, const png_chunk *code_points,
                            description *described, remarks *notes) {
    png_charp name;
    int compression;
    png_bytep data;
    png_uint_32 size;
    if (png_get_iCCP(png, info, &name, &compression, &data, &size) &&
        !icc_take(described, data, size, notes))
        return false;
    if (code_points->size == 4)
        return icc_describe_code_points(described, code_points->data, notes);
    if (described->blocks[BLOCK_ICC].size || png_get_valid(png, info, PNG_INFO_sRGB))
        return true;
    const png_fixed_point srgb_gamma = 45455, tolerance = 500;
    png_fixed_point gamma = srgb_gamma;
    (void)png_get_gAMA_fixed(png, info, &gamma);
    const transfer_curve curve = {.gamma = abs(gamma - srgb_gamma) > tolerance ? 1e5 / gamma : 0};
    chromaticities colours = srgb_chromaticities;
    double(*xy)[2] = colours.primaries;
    (void)png_get_cHRM(png, info, &colours.white[0], &colours.white[1], &xy[0][0], &xy[0][1],
                       &xy[1][0], &xy[1][1], &xy[2][0], &xy[2][1]);
    return icc_describe(described, &colours, &curve, notes);
}

static bool describe_text(png_structp png, png_infop info, description *described, remarks *notes) {
    png_textp texts;
    const int count = png_get_text(png, info, &texts, NULL);
    bool worked = true;
    for (int i = 0; worked && i < count; i++) {
        const size_t size = strlen(texts[i].text);
        worked =
            strcmp(texts[i].key, XMP_KEYWORD) != 0 || described->blocks[BLOCK_XMP].size
                ? attach_text(described, texts[i].key,
                              texts[i].compression >= PNG_ITXT_COMPRESSION_NONE ? UTF_8 : LATIN_1,
                              texts[i].text, size, notes)
                : set_block(described, BLOCK_XMP, texts[i].text, size, notes);
    }
    return worked;
}

static bool describe_time_and_background(png_structp png, png_infop info, description *described,
                                         remarks *notes) {
    char text[48];
    png_timep time;
    png_color_16p colour;
    if (png_get_tIME(png, info, &time)) {
        const int size = snprintf(text, sizeof text, "%04u-%02u-%02uT%02u:%02u:%02uZ", time->year,
                                  time->month, time->day, time->hour, time->minute, time->second);
        if (!attach_text(described, "Modification Time", UTF_8, text, (size_t)size, notes))
            return false;
    }
    if (!png_get_bKGD(png, info, &colour))
        return true;
    const int size =
        snprintf(text, sizeof text, "%u %u %u", colour->red, colour->green, colour->blue);
    return attach_text(described, "Background", UTF_8, text, (size_t)size, notes);
}

static bool is_accounted_for(const png_chunk *chunk, png_structp png, png_infop info) {
    /* The last few only say how to show this one file, or follow from its samples. */
    static const char known[] = "IHDRPLTEIDATIENDcICPsRGBsBITtEXtzTXtiTXttIMEbKGD"
                                "acTLfcTLhISTsPLTiDOT";
    static const struct {
        const char *type;
        png_uint_32 flag;
    } checked[] = {{"iCCP", PNG_INFO_iCCP}, {"gAMA", PNG_INFO_gAMA}, {"cHRM", PNG_INFO_cHRM},
                   {"tRNS", PNG_INFO_tRNS}, {"pHYs", PNG_INFO_pHYs}, {"eXIf", PNG_INFO_eXIf}};
    for (size_t i = 0; i < COUNT_OF(checked); i++)
        if (chunk_is(chunk, checked[i].type))
            return png_get_valid(png, info, checked[i].flag);
    for (const char *type = known; *type; type += 4)
        if (chunk_is(chunk, type))
            return true;
    return false;
}

static bool account_for_chunks(png_structp png, png_infop info, const input_file *file,
                               const png_layout *layout, png_chunk *code_points,
                               description *described, remarks *notes) {
    int texts = 0;
    png_chunk chunk;
    for (size_t at = SIGNATURE_BYTES; at < layout->end && read_chunk(file, at, &chunk);
         at = chunk.end) {
        texts += !memcmp(chunk.type + 2, "Xt", 2);
        if (chunk_is(&chunk, "cICP"))
            *code_points = chunk;
        const bool is_needed = chunk_is(&chunk, "pCAL") || chunk_is(&chunk, "sTER");
        if (!is_accounted_for(&chunk, png, info) &&
            !attach_unread(described, is_needed ? ATTACHED_UNREAD_NEEDED : ATTACHED_UNREAD, notes,
                           "the PNG chunk %.4s", (const char *)chunk.type))
            return false;
    }
    return (texts <= png_get_text(png, info, NULL, NULL) ||
            attach_unread(described, ATTACHED_UNREAD, notes,
                          "PNG text that is damaged or too long")) &&
           (is_all_padding(file->data + layout->end, file->size - layout->end) ||
            attach_unread(described, ATTACHED_UNREAD, notes, "the data after the PNG file's end"));
}

bool png_describe_metadata(png_structp png, png_infop info, const input_file *file,
                           const png_layout *layout, description *described, remarks *notes) {
    png_uint_32 across, down, size;
    int unit;
    png_bytep exif;
    png_chunk code_points = {0};
    if (png_get_pHYs(png, info, &across, &down, &unit))
        set_density(described, across, down, unit == PNG_RESOLUTION_METER);
    return account_for_chunks(png, info, file, layout, &code_points, described, notes) &&
           describe_colour(png, info, &code_points, described, notes) &&
           (!png_get_eXIf_1(png, info, &size, &exif) ||
            set_block(described, BLOCK_EXIF, exif, size, notes)) &&
           describe_text(png, info, described, notes) &&
           describe_time_and_background(png, info, described, notes);
}

/* Which images a TIFF file holds. They may be directories in a chain, directories below one, or
 * planes that follow a single directory, and whole files may follow each other. */
#include "imageio/metadata/tiff_directory.h"
#include "imageio/tiff/common.h"

#include <stdlib.h>
#include <string.h>

#define SPLITTING "--out-dir writes a numbered file for each"

enum { SMALLEST_DIRECTORY_BYTES = 64, MAX_NESTING = 4, METAMORPH_PLANES_TAG = 33629 };
enum { THUMBNAIL_SHRINKAGE = 3 }; /* at least */

typedef struct {
    TIFF *tiff;
    uint32_t width, height;  /* of the first image */
    uint32_t thumbnail_bits; /* at most */
    uint64_t images, mask_directory;
    uint64_t data_end;       /* of all strips and tiles */
    size_t directories_left; /* against directories that point back at each other */
    bool has_thumbnail;
    /* When listing: the sizes above are those of the last page, and only a directory that says so
     * is a smaller copy, since a page of a book may well be smaller than the one before. */
    bool is_listing, lacks_memory;
    picture_page *list;
} page_count;

uint64_t tiff_data_end(TIFF *tiff) {
    const uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    uint64_t end = 0;
    int is_missing = 0;
    for (uint32_t i = 0; i < count && !is_missing; i++) {
        uint64_t own;
        if (__builtin_add_overflow(TIFFGetStrileOffsetWithErr(tiff, i, &is_missing),
                                   TIFFGetStrileByteCount(tiff, i), &own))
            return UINT64_MAX;
        end = own > end ? own : end;
    }
    return end;
}

static uint32_t long_field(TIFF *tiff, uint32_t tag) {
    uint32_t value;
    return TIFFGetField(tiff, tag, &value) ? value : 0;
}

/* Either side of a smaller copy may have been rounded by a pixel. */
static bool is_smaller_copy(const page_count *pages, uint64_t width, uint64_t height) {
    const uint64_t one_way = width * pages->height, other_way = height * pages->width;
    return width <= pages->width && height <= pages->height &&
           (width < pages->width || height < pages->height) &&
           (one_way > other_way ? one_way - other_way : other_way - one_way) <
               (uint64_t)pages->width + pages->height;
}

/* The list doubles whenever its length is a power of two. */
static void add_page(page_count *pages, picture_page page) {
    const uint64_t count = pages->images;
    picture_page *list =
        count & (count - 1) ? pages->list : reallocarray(pages->list, 2 * count + 1, sizeof page);
    pages->lacks_memory |= !list;
    pages->list = list ? list : pages->list;
    if (list)
        list[pages->images++] = page;
}

static void list_directory(page_count *pages) {
    TIFF *tiff = pages->tiff;
    const uint32_t type = long_field(tiff, TIFFTAG_SUBFILETYPE);
    const uint32_t width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
                   height = long_field(tiff, TIFFTAG_IMAGELENGTH);
    picture_page *last = pages->images ? &pages->list[pages->images - 1] : NULL;
    if (last && type & FILETYPE_MASK && width == pages->width && height == pages->height &&
        !last->mask_directory) {
        last->mask_directory = TIFFCurrentDirOffset(tiff);
    } else if (!(type & FILETYPE_REDUCEDIMAGE && is_smaller_copy(pages, width, height))) {
        add_page(pages, (picture_page){.directory = TIFFCurrentDirOffset(tiff)});
        pages->width = width;
        pages->height = height;
    }
}

static void classify_directory(page_count *pages) {
    TIFF *tiff = pages->tiff;
    const uint32_t type = long_field(tiff, TIFFTAG_SUBFILETYPE);
    const uint32_t width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
                   height = long_field(tiff, TIFFTAG_IMAGELENGTH);
    const bool is_full_size = width == pages->width && height == pages->height;
    /* Paper sizes share their aspect, so a second one, or one that is not tiny, is a page. */
    const bool is_thumbnail =
        !(type & (FILETYPE_PAGE | FILETYPE_MASK)) && !pages->has_thumbnail &&
        width <= pages->width / THUMBNAIL_SHRINKAGE &&
        tiff_short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1) <= pages->thumbnail_bits;
    if (type & FILETYPE_MASK && is_full_size && !pages->mask_directory)
        pages->mask_directory = TIFFCurrentDirOffset(tiff);
    else if (!is_smaller_copy(pages, width, height) ||
             !(type & FILETYPE_REDUCEDIMAGE || is_thumbnail))
        pages->images++;
    else
        pages->has_thumbnail |= !(type & FILETYPE_REDUCEDIMAGE);
}

static bool visit_chain(page_count *pages, uint64_t offset, uint32_t nesting, bool is_first);

static bool visit_children(page_count *pages, uint32_t nesting) {
    uint16_t count;
    uint64_t *listed;
    if (!TIFFGetField(pages->tiff, TIFFTAG_SUBIFD, &count, &listed) || !count)
        return true;
    const uint64_t parent = TIFFCurrentDirOffset(pages->tiff);
    uint64_t *offsets = nesting < MAX_NESTING ? malloc(count * sizeof *offsets) : NULL;
    bool worked = offsets && memcpy(offsets, listed, count * sizeof *offsets);
    for (uint32_t i = 0; worked && i < count; i++)
        worked = visit_chain(pages, offsets[i], nesting + 1, false);
    free(offsets);
    return worked && TIFFSetSubDirectory(pages->tiff, parent);
}

/* The directories below one are all listed in it, whether or not they are chained too. */
static bool visit_chain(page_count *pages, uint64_t offset, uint32_t nesting, bool is_first) {
    if (offset && !TIFFSetSubDirectory(pages->tiff, offset))
        return false;
    for (;; is_first = false) {
        if (!pages->directories_left--)
            return false;
        if (pages->is_listing)
            list_directory(pages);
        else if (!is_first)
            classify_directory(pages);
        const uint64_t end = tiff_data_end(pages->tiff);
        pages->data_end = end > pages->data_end ? end : pages->data_end;
        if (!visit_children(pages, nesting))
            return false;
        if (nesting || TIFFLastDirectory(pages->tiff))
            return true;
        if (!TIFFReadDirectory(pages->tiff))
            return false;
    }
}

/* tifffile states the whole array's shape, and may write one directory for all of it. */
static uint64_t planes_in_shape(const char *text, uint64_t samples) {
    static const char start[] = "\"shape\": [";
    const char *shape = strstr(text, start);
    if (!shape || !strstr(text, "\"truncated\": true"))
        return 1;
    double total = 1;
    for (char *at = (char *)shape + strlen(start) - 1; *at == '[' || *at == ',';)
        total *= (double)strtoull(at + 1, &at, 10);
    return total < 0x1p63 && samples ? (uint64_t)total / samples : 1;
}

static uint64_t count_planes_behind(const page_count *pages, const tiff_directory *first) {
    const tiff_field *metamorph = find_field(first, METAMORPH_PLANES_TAG);
    const char *text;
    if (metamorph)
        return metamorph->count;
    if (!TIFFGetField(pages->tiff, TIFFTAG_IMAGEDESCRIPTION, &text))
        return 1;
    const char *images = strncmp(text, "ImageJ=", 7) ? NULL : strstr(text, "\nimages=");
    return images ? strtoull(images + strlen("\nimages="), NULL, 10)
                  : planes_in_shape(text,
                                    (uint64_t)pages->width * pages->height *
                                        tiff_short_field(pages->tiff, TIFFTAG_SAMPLESPERPIXEL, 1));
}

static uint64_t count_files_after(const input_file *file, const tiff_directory *first,
                                  uint64_t end) {
    for (const tiff_field *field = first->fields; field < first->fields + first->count; field++) {
        const uint64_t own = (uint64_t)(field->values - file->data) + field_bytes(field);
        end = own > end ? own : end;
    }
    uint64_t count = 0;
    for (uint64_t at = end; at < file->size - 1; at++) {
        const uint8_t *start = file->data + at;
        tiff_view view;
        tiff_directory other;
        const file_format format =
            start[0] == 0x89 || start[0] == 0xFF
                ? format_of_content(&(input_file){start, .size = file->size - at})
                : FORMAT_UNKNOWN;
        count += format == FORMAT_PNG || format == FORMAT_JPEG2000;
        count +=
            start[0] == start[1] && (start[0] == 'I' || start[0] == 'M') &&
            read_first_directory(start, file->size - at, &view, &other) &&
            find_field(&other, TIFFTAG_IMAGEWIDTH) &&
            (find_field(&other, TIFFTAG_STRIPOFFSETS) || find_field(&other, TIFFTAG_TILEOFFSETS));
    }
    return count;
}

bool tiff_check_one_image(TIFF *tiff, const input_file *file, uint64_t *mask_directory,
                          bool *has_thumbnail, remarks *notes) {
    tiff_view view;
    tiff_directory first;
    if (long_field(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)
        return refuse(notes, "its first TIFF image is only a preview, as in a camera's raw file");
    if (!read_first_directory(file->data, file->size, &view, &first))
        return refuse(notes, "its TIFF directory is truncated");
    page_count pages = {tiff, long_field(tiff, TIFFTAG_IMAGEWIDTH),
                        long_field(tiff, TIFFTAG_IMAGELENGTH), .images = 1,
                        .directories_left = file->size / SMALLEST_DIRECTORY_BYTES + 1};
    const uint32_t bits = tiff_short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    pages.thumbnail_bits = bits > 8 ? bits : 8;
    const uint64_t planes = count_planes_behind(&pages, &first), start = TIFFCurrentDirOffset(tiff);
    const uint32_t slices = long_field(tiff, TIFFTAG_IMAGEDEPTH);
    if (!visit_chain(&pages, 0, 0, true))
        return refuse(notes, "a later directory of the TIFF file is damaged");
    notes->has_pages = slices <= 1 && (pages.images > 1 || planes > 1);
    if (pages.images > 1)
        return refuse_several(pages.images + pages.has_thumbnail, "a multi-page TIFF", SPLITTING,
                              notes);
    if (planes > 1 || slices > 1)
        return refuse_several(planes > 1 ? planes : slices, "a stack behind one TIFF directory",
                              notes->has_pages ? SPLITTING : NULL, notes);
    const uint64_t further = count_files_after(file, &first, pages.data_end);
    if (further)
        return refuse_several(further + 1, "one file after another", NULL, notes);
    *has_thumbnail = pages.has_thumbnail;
    *mask_directory = pages.mask_directory;
    return TIFFCurrentDirOffset(tiff) == start || TIFFSetDirectory(tiff, 0);
}

static bool list_all(page_count *pages, const input_file *file, remarks *notes) {
    tiff_view view;
    tiff_directory first;
    if (!pages->tiff || !read_first_directory(file->data, file->size, &view, &first))
        return refuse(notes, "its TIFF directory is damaged");
    pages->width = long_field(pages->tiff, TIFFTAG_IMAGEWIDTH);
    pages->height = long_field(pages->tiff, TIFFTAG_IMAGELENGTH);
    const uint64_t planes = count_planes_behind(pages, &first),
                   area = (uint64_t)pages->width * pages->height;
    if (!visit_chain(pages, 0, 0, true))
        return refuse(notes, "a later directory of the TIFF file is damaged");
    const bool is_stack = pages->images == 1 && area && planes <= file->size / area;
    while (is_stack && pages->images < planes && !pages->lacks_memory)
        add_page(pages, (picture_page){pages->list->directory, .plane = pages->images});
    if (pages->lacks_memory)
        return refuse_memory(notes);
    if (pages->images < planes)
        return refuse(notes, "it says that it has %ju images, but it is cut short of them",
                      (uintmax_t)planes);
    return is_stack || !count_files_after(file, &first, pages->data_end) ||
           refuse(notes, "another file follows its last page; split them first");
}

bool list_pages(const input_file *file, picture_page **pages, size_t *count, remarks *notes) {
    tiff_stream stream = {.input = file, .size = file->size};
    tiff_report_to(NULL, NULL);
    page_count found = {tiff_open(&stream, "r"),
                        .directories_left = file->size / SMALLEST_DIRECTORY_BYTES + 1,
                        .is_listing = true};
    const bool worked = list_all(&found, file, notes);
    if (found.tiff)
        TIFFClose(found.tiff);
    *pages = found.list;
    *count = found.images;
    return worked;
}

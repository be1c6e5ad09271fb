/* libtiff writes each directory after its data, cannot be told another order, and drops the fields
 * that it does not know. So the parts are written first, each by the usual writer, and here their
 * directories are written again with the offsets that the data gets in the whole. */
#include "imageio/tiff/join.h"
#include "imageio/metadata/tiff_directory.h"

#include <stdlib.h>
#include <string.h>

enum { COPY_BYTES = 16 << 20 }; /* after which what was read of a part is let go */

typedef struct { /* one directory of a part, and its data */
    const input_file *file;
    tiff_view view;
    uint64_t offset;
    uint32_t kind;                 /* NewSubfileType, beyond what it says itself */
    uint64_t data_start, data_end; /* libtiff leaves no gaps between them */
    uint64_t new_offset, new_data_start;
} placed_image;

static bool is_tiled(const tiff_directory *directory) {
    return find_field(directory, TIFFTAG_TILEOFFSETS) != NULL;
}

static const tiff_field *offsets_of(const tiff_directory *directory) {
    return find_field(directory, is_tiled(directory) ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
}

static const tiff_field *sizes_of(const tiff_directory *directory) {
    return find_field(directory,
                      is_tiled(directory) ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
}

static void find_data(placed_image *image, const tiff_directory *directory) {
    const tiff_field *offsets = offsets_of(directory), *sizes = sizes_of(directory);
    image->data_start = UINT64_MAX;
    for (size_t i = 0; i < offsets->count; i++) {
        const uint64_t start = (uint64_t)field_value(offsets, i);
        const uint64_t end = start + (uint64_t)field_value(sizes, i);
        image->data_start = start < image->data_start ? start : image->data_start;
        image->data_end = end > image->data_end ? end : image->data_end;
    }
}

/* Adds the part's picture, and its mask if it has one. */
static bool list_images(const input_file *part, uint32_t kind, placed_image *images,
                        uint32_t *count, remarks *notes) {
    tiff_view view;
    tiff_directory directory;
    uint64_t offset = 0;
    for (uint32_t i = 0; i < 2 && (!i || offset); i++, offset = directory.next) {
        if (!read_directory_at(part->data, part->size, offset, &view, &directory) ||
            !offsets_of(&directory))
            return refuse(notes, "the TIFF output cannot be read back");
        placed_image *image = &images[(*count)++];
        *image =
            (placed_image){part, view, offset, .kind = i ? kind & ~(uint32_t)FILETYPE_PAGE : kind};
        find_data(image, &directory);
    }
    return true;
}

/* A field like the old one, in the widest type of the new file. Its values are to be freed. */
static tiff_field shifted(const tiff_field *old, uint64_t shift, bool is_bigtiff) {
    const uint32_t bytes = is_bigtiff ? 8 : 4;
    uint8_t *values = calloc(old->count, bytes);
    for (size_t i = 0; values && i < old->count; i++)
        memcpy(values + i * bytes, &(uint64_t){(uint64_t)field_value(old, i) + shift}, bytes);
    return (tiff_field){old->tag, is_bigtiff ? TIFF_LONG8 : TIFF_LONG, old->count,
                        .values = values};
}

/* The directories that it points to, such as EXIF's, go to `children`. */
static uint64_t restate(const placed_image *image, uint64_t next, tiff_builder *builder,
                        tiff_builder *children) {
    tiff_view view;
    tiff_directory old, fields = {.next = next};
    (void)read_directory_at(image->file->data, image->file->size, image->offset, &view, &old);
    const tiff_field offsets =
        shifted(offsets_of(&old), image->new_data_start - image->data_start, builder->is_bigtiff);
    const tiff_field sizes = shifted(sizes_of(&old), 0, builder->is_bigtiff);
    const uint32_t kind =
        image->kind | (uint32_t)field_value(find_field(&old, TIFFTAG_SUBFILETYPE), 0);
    builder->failed |= !offsets.values || !sizes.values;
    add_field(&fields, offsets);
    add_field(&fields, sizes);
    if (kind)
        add_field(&fields, (tiff_field){TIFFTAG_SUBFILETYPE, TIFF_LONG, 1, .number = kind});
    for (tiff_field *field = old.fields; field < old.fields + old.count; field++) {
        append_children(children, &view, field);
        add_field(&fields, *field);
    }
    const uint64_t offset = append_directory(builder, &fields);
    free((void *)offsets.values);
    free((void *)sizes.values);
    return offset;
}

static uint64_t end_of(const tiff_builder *builder) { return builder->base + builder->bytes.size; }

/* Lays out the directories from the builder's base on, their children, and the data of the last
 * image to the first. Sizes do not depend on offsets, so the first round finds those that the
 * second writes. Gives the end. */
static uint64_t lay_out(placed_image *images, uint32_t count, tiff_builder *directories,
                        tiff_builder *children) {
    uint64_t end = 0;
    for (uint32_t round = 0; round < 2; round++) {
        *children = (tiff_builder){{children->bytes.data, 0},
                                   .base = end_of(directories),
                                   .big_endian = directories->big_endian,
                                   .is_bigtiff = directories->is_bigtiff};
        directories->bytes.size = 0;
        for (uint32_t i = 0; i < count; i++)
            images[i].new_offset = restate(&images[i], i + 1 < count ? images[i + 1].new_offset : 0,
                                           directories, children);
        end = end_of(directories) + children->bytes.size;
        for (uint32_t i = count; i-- > 0; end += end % 2) {
            images[i].new_data_start = end;
            end += images[i].data_end - images[i].data_start;
        }
    }
    return end;
}

static bool copy_data(output_file *file, const placed_image *image) {
    for (uint64_t at = image->data_start, size; at < image->data_end; at += size) {
        size = image->data_end - at < COPY_BYTES ? image->data_end - at : COPY_BYTES;
        if (!output_write_at(file, image->new_data_start + at - image->data_start,
                             image->file->data + at, size))
            return false;
        input_evict(image->file);
    }
    return true;
}

static bool write_built(output_file *file, const tiff_builder *builder, remarks *notes) {
    return builder->failed
               ? refuse(notes, "the directories of the TIFF output are too large")
               : output_write_at(file, builder->base, builder->bytes.data, builder->bytes.size);
}

/* Makes the header, or the directory before, point to the offset. */
static bool link_to(const tiff_book *book, const tiff_builder *form, uint64_t offset) {
    uint8_t header[16];
    const size_t size = make_header(form, offset, header), kept = book->size ? size / 2 : size;
    return output_write_at(book->file, book->last_link, header + size - kept, kept);
}

static bool append_images(tiff_book *book, placed_image *images, uint32_t count, remarks *notes) {
    book->is_bigtiff |= !book->size && images->view.is_bigtiff;
    const bool is_bigtiff = book->is_bigtiff;
    tiff_builder children = {0};
    tiff_builder directories = {.base = book->size   ? book->size
                                        : is_bigtiff ? 16
                                                     : 8,
                                .big_endian = images->view.big_endian,
                                .is_bigtiff = is_bigtiff};
    const uint64_t end = lay_out(images, count, &directories, &children);
    bool worked = (is_bigtiff || end <= UINT32_MAX ||
                   refuse(notes, "the TIFF output passes 4 GiB; give --tiff bigtiff")) &&
                  write_built(book->file, &directories, notes) &&
                  write_built(book->file, &children, notes) &&
                  link_to(book, &directories, images->new_offset);
    for (uint32_t i = count; worked && i-- > 0;)
        worked = copy_data(book->file, &images[i]);
    book->size = end;
    book->last_link = directories.last_link;
    free(directories.bytes.data);
    free(children.bytes.data);
    return worked;
}

bool tiff_append_page(tiff_book *book, const input_file *page, remarks *notes) {
    placed_image images[2];
    uint32_t count = 0;
    return list_images(page, FILETYPE_PAGE, images, &count, notes) &&
           append_images(book, images, count, notes);
}

bool tiff_write_pyramid(output_file *file, const input_file *levels, uint32_t count,
                        remarks *notes) {
    placed_image images[2 * MOST_PYRAMID_LEVELS] = {0};
    uint32_t image_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!list_images(&levels[i], i ? FILETYPE_REDUCEDIMAGE : 0, images, &image_count, notes))
            return false;
    return append_images(&(tiff_book){.file = file}, images, image_count, notes);
}

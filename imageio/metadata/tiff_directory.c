#include "imageio/metadata/tiff_directory.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BUILT_BYTES = 256 << 20, INTEROPERABILITY_TAG = 40965 };

static uint64_t get_number(const uint8_t *at, size_t size, bool big_endian) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[big_endian ? i : size - 1 - i];
    return number;
}

static uint8_t *put_number(uint8_t *at, uint64_t number, size_t size, bool big_endian) {
    for (size_t i = 0; i < size; i++, number >>= 8)
        at[big_endian ? size - 1 - i : i] = (uint8_t)number;
    return at + size;
}

static size_t type_bytes(uint16_t type) {
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

size_t field_bytes(const tiff_field *field) { return type_bytes(field->type) * field->count; }

const tiff_field *find_field(const tiff_directory *directory, uint16_t tag) {
    for (uint32_t i = 0; i < directory->count; i++)
        if (directory->fields[i].tag == tag)
            return &directory->fields[i];
    return NULL;
}

double field_value(const tiff_field *field, size_t index) {
    if (!field || index >= field->count)
        return 0;
    const size_t size = type_bytes(field->type);
    const union {
        uint64_t whole;
        double real;
    } number = {get_number(field->values + index * size, size, field->big_endian)};
    return field->type == TIFF_DOUBLE ? number.real : (double)number.whole;
}

void add_field(tiff_directory *directory, tiff_field field) {
    tiff_field *at = directory->fields, *end = at + directory->count;
    while (at < end && at->tag < field.tag)
        at++;
    if (at < end && at->tag == field.tag)
        return;
    if (directory->count == MAX_FIELDS) {
        directory->unreadable++;
        return;
    }
    memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
    *at = field;
    directory->count++;
}

/* An entry is a tag, a type, a count and a slot that holds the values or else their offset. */
static size_t slot_bytes(bool is_bigtiff) { return is_bigtiff ? 8 : 4; }
static size_t entry_bytes(bool is_bigtiff) { return 4 + 2 * slot_bytes(is_bigtiff); }
static size_t entry_count_bytes(bool is_bigtiff) { return is_bigtiff ? 8 : 2; }

static bool read_field(const tiff_view *view, const uint8_t *entry, tiff_field *field) {
    const size_t slot = slot_bytes(view->is_bigtiff);
    const uint64_t count = get_number(entry + 4, slot, view->big_endian);
    *field = (tiff_field){.tag = (uint16_t)get_number(entry, 2, view->big_endian),
                          .type = (uint16_t)get_number(entry + 2, 2, view->big_endian),
                          .count = (uint32_t)count,
                          .values = entry + 4 + slot,
                          .big_endian = view->big_endian};
    const size_t size = field_bytes(field);
    if (size > slot) {
        const uint64_t offset = get_number(field->values, slot, view->big_endian);
        if (offset > view->size || size > view->size - offset)
            return false;
        field->values = view->data + offset;
    }
    return type_bytes(field->type) && count <= UINT32_MAX;
}

static bool read_directory(const tiff_view *view, uint64_t offset, tiff_directory *directory) {
    const size_t lead = entry_count_bytes(view->is_bigtiff), entry = entry_bytes(view->is_bigtiff);
    directory->next = directory->count = directory->unreadable = 0;
    directory->lacks_needed = false;
    if (offset < 8 || offset > view->size - lead)
        return false;
    const uint64_t count = get_number(view->data + offset, lead, view->big_endian);
    if (count > (view->size - lead - offset) / entry)
        return false;
    for (size_t i = 0; i < count; i++) {
        tiff_field field;
        if (read_field(view, view->data + offset + lead + i * entry, &field)) {
            add_field(directory, field);
            continue;
        }
        directory->unreadable++;
        directory->lacks_needed |= field.tag == TIFFTAG_ICCPROFILE ||
                                   field.tag == GDAL_METADATA_TAG || field.tag == GDAL_NODATA_TAG;
    }
    const size_t link = offset + lead + count * entry, slot = slot_bytes(view->is_bigtiff);
    directory->next =
        view->size - link < slot ? 0 : get_number(view->data + link, slot, view->big_endian);
    return true;
}

bool read_directory_at(const uint8_t *data, size_t size, uint64_t offset, tiff_view *view,
                       tiff_directory *directory) {
    if (size < 16 || (memcmp(data, "II", 2) != 0 && memcmp(data, "MM", 2) != 0))
        return false;
    const uint64_t version = get_number(data + 2, 2, data[0] == 'M');
    if (version != TIFF_VERSION_CLASSIC && version != TIFF_VERSION_BIG)
        return false;
    *view = (tiff_view){data, size, data[0] == 'M', version == TIFF_VERSION_BIG};
    const size_t slot = slot_bytes(view->is_bigtiff);
    return read_directory(view, offset ? offset : get_number(data + slot, slot, view->big_endian),
                          directory);
}

bool read_first_directory(const uint8_t *data, size_t size, tiff_view *view,
                          tiff_directory *first) {
    return read_directory_at(data, size, 0, view, first);
}

size_t make_header(const tiff_builder *builder, uint64_t first_directory, uint8_t header[16]) {
    const size_t slot = slot_bytes(builder->is_bigtiff);
    const bool big_endian = builder->big_endian;
    memset(header, 0, 16);
    header[0] = header[1] = big_endian ? 'M' : 'I';
    put_number(header + 2, builder->is_bigtiff ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2,
               big_endian);
    put_number(header + 4, slot, 2, big_endian);
    put_number(header + slot, first_directory, slot, big_endian);
    return 2 * slot;
}

/* Zeroed room at an even offset, as TIFF asks; NULL once the builder has failed. */
static uint8_t *extend(tiff_builder *builder, size_t size) {
    blob *bytes = &builder->bytes;
    const size_t padding = (builder->base + bytes->size) % 2, total = bytes->size + padding + size;
    uint8_t *larger =
        builder->failed || total > MAX_BUILT_BYTES ? NULL : realloc(bytes->data, total);
    builder->failed = !larger;
    if (!larger)
        return NULL;
    memset(larger + bytes->size, 0, padding + size);
    *bytes = (blob){larger, total};
    return larger + total - size;
}

void append_bytes(tiff_builder *builder, const void *data, size_t size) {
    uint8_t *to = extend(builder, size);
    if (to)
        memcpy(to, data, size);
}

static void put_values(uint8_t *to, const tiff_field *field, bool big_endian) {
    const bool is_fraction = field->type == TIFF_RATIONAL || field->type == TIFF_SRATIONAL;
    const size_t unit = is_fraction ? 4 : type_bytes(field->type);
    for (size_t i = 0; i < field_bytes(field); i += unit)
        put_number(to + i,
                   field->values ? get_number(field->values + i, unit, field->big_endian)
                                 : field->number,
                   unit, big_endian);
}

static size_t outside_bytes(const tiff_field *field, size_t slot) {
    const size_t size = field_bytes(field);
    return size > slot ? size + size % 2 : 0;
}

uint64_t append_directory(tiff_builder *builder, const tiff_directory *directory) {
    const bool big_endian = builder->big_endian;
    const size_t slot = slot_bytes(builder->is_bigtiff);
    const size_t lead = entry_count_bytes(builder->is_bigtiff);
    const size_t table = lead + directory->count * entry_bytes(builder->is_bigtiff) + slot;
    size_t size = table;
    for (uint32_t i = 0; i < directory->count; i++)
        size += outside_bytes(&directory->fields[i], slot);
    uint8_t *start = extend(builder, size);
    if (!start)
        return 0;
    const uint64_t offset = builder->base + (uint64_t)(start - builder->bytes.data);
    uint8_t *at = put_number(start, directory->count, lead, big_endian), *outside = start + table;
    for (uint32_t i = 0; i < directory->count; i++, at += slot) {
        const tiff_field *field = &directory->fields[i];
        at = put_number(at, field->tag, 2, big_endian);
        at = put_number(at, field->type, 2, big_endian);
        at = put_number(at, field->count, slot, big_endian);
        put_number(at, outside_bytes(field, slot) ? offset + (uint64_t)(outside - start) : 0, slot,
                   big_endian);
        put_values(outside_bytes(field, slot) ? outside : at, field, big_endian);
        outside += outside_bytes(field, slot);
    }
    put_number(at, directory->next, slot, big_endian);
    builder->last_link = offset + table - slot;
    return offset;
}

static void read_child(const tiff_view *source, const tiff_field *pointer, tiff_directory *child) {
    const size_t size = pointer->count ? type_bytes(pointer->type) : 0;
    if (!read_directory(source, get_number(pointer->values, size, pointer->big_endian), child))
        child->unreadable++;
    child->next = 0;
}

static void append_child(tiff_builder *builder, const tiff_directory *child, tiff_field *pointer) {
    builder->unreadable += child->unreadable;
    *pointer = (tiff_field){.tag = pointer->tag,
                            .type = builder->is_bigtiff ? TIFF_IFD8 : TIFF_LONG,
                            .count = 1,
                            .number = append_directory(builder, child)};
}

void append_children(tiff_builder *builder, const tiff_view *source, tiff_field *field) {
    if (field->tag != TIFFTAG_EXIFIFD && field->tag != TIFFTAG_GPSIFD)
        return;
    tiff_directory child, grandchild;
    read_child(source, field, &child);
    for (uint32_t i = 0; i < child.count; i++) {
        if (child.fields[i].tag == INTEROPERABILITY_TAG) {
            read_child(source, &child.fields[i], &grandchild);
            append_child(builder, &grandchild, &child.fields[i]);
        }
    }
    append_child(builder, &child, field);
}

static void add_one_pixel(tiff_directory *directory, tiff_builder *builder) {
    static const uint16_t ones[] = {
        TIFFTAG_IMAGEWIDTH,      TIFFTAG_IMAGELENGTH,  TIFFTAG_COMPRESSION,    TIFFTAG_PHOTOMETRIC,
        TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_ROWSPERSTRIP, TIFFTAG_STRIPBYTECOUNTS};
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        add_field(directory, short_field_of(ones[i], 1));
    add_field(directory, short_field_of(TIFFTAG_BITSPERSAMPLE, 8));
    add_field(directory, short_field_of(TIFFTAG_STRIPOFFSETS, (uint32_t)builder->bytes.size));
    append_bytes(builder, "", 1);
}

bool set_block_of_fields(description *described, block_kind kind, const tiff_view *source,
                         tiff_directory *fields, remarks *notes) {
    if (!fields->count) {
        described->blocks[kind] = (blob){0};
        return true;
    }
    tiff_builder builder = {0};
    uint8_t header[16];
    append_bytes(&builder, header, make_header(&builder, 0, header));
    for (uint32_t i = 0; source && i < fields->count; i++)
        append_children(&builder, source, &fields->fields[i]);
    if (kind == BLOCK_GEOTIFF)
        add_one_pixel(fields, &builder);
    const size_t header_size = make_header(&builder, append_directory(&builder, fields), header);
    if (!builder.failed)
        memcpy(builder.bytes.data, header, header_size);
    const bool worked = (!builder.failed || refuse(notes, "its metadata is too large")) &&
                        set_block(described, kind, builder.bytes.data, builder.bytes.size, notes) &&
                        (!builder.unreadable ||
                         attach_unread(described, ATTACHED_UNREAD, notes, "a damaged EXIF field"));
    free(builder.bytes.data);
    return worked;
}

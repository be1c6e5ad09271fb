/* Keeping a GeoTIFF block true when the picture is cropped or scaled (OGC GeoTIFF 1.1, B.2). */
#include "imageio/tiff/directory.h"

#include <stdlib.h>
#include <string.h>

enum { PIXEL_SCALE = 33550, TIE_POINTS = 33922, TRANSFORMATION = 34264, GEO_KEYS = 34735 };
enum { RATIONAL_POLYNOMIALS = 50844, RASTER_TYPE_KEY = 1025, PIXEL_IS_POINT = 2 };
enum { SHORT_TYPE = 3, DOUBLE_TYPE = 12 };

typedef struct {
    double start, step; /* old position = start + step * new position */
} axis_map;

static uint16_t get_short(const tiff_field *field, size_t index) {
    uint16_t value;
    memcpy(&value, field->values + index * sizeof value, sizeof value);
    return field->big_endian ? __builtin_bswap16(value) : value;
}

static double get_double(const tiff_field *field, size_t index) {
    union {
        uint64_t bits;
        double value;
    } number;
    memcpy(&number.bits, field->values + index * sizeof number, sizeof number);
    number.bits = field->big_endian ? __builtin_bswap64(number.bits) : number.bits;
    return number.value;
}

/* The field lies in a block that the metadata owns. */
static void put_double(const tiff_field *field, size_t index, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = field->big_endian ? __builtin_bswap64(bits) : bits;
    memcpy((uint8_t *)field->values + index * sizeof bits, &bits, sizeof bits);
}

static const tiff_field *find_field(const tiff_directory *directory, uint16_t tag) {
    for (uint32_t i = 0; i < directory->count; i++)
        if (directory->fields[i].tag == tag)
            return &directory->fields[i];
    return NULL;
}

static bool counts_from_centres(const tiff_directory *directory) {
    const tiff_field *keys = find_field(directory, GEO_KEYS);
    for (size_t i = 4; keys && keys->type == SHORT_TYPE && i + 4 <= keys->count; i += 4)
        if (get_short(keys, i) == RASTER_TYPE_KEY)
            return get_short(keys, i + 3) == PIXEL_IS_POINT;
    return false;
}

static void map_axis(const tiff_field *field, size_t axis, axis_map map) {
    if (field->tag == PIXEL_SCALE && axis < field->count)
        put_double(field, axis, get_double(field, axis) * map.step);
    for (size_t i = axis; field->tag == TIE_POINTS && i < field->count; i += 6)
        put_double(field, i, (get_double(field, i) - map.start) / map.step);
    for (size_t row = 0; field->tag == TRANSFORMATION && row + 4 <= field->count; row += 4) {
        const double slope = get_double(field, row + axis);
        put_double(field, row + 3, get_double(field, row + 3) + slope * map.start);
        put_double(field, row + axis, slope * map.step);
    }
}

static bool map_block(const blob *block, const axis_map maps[2]) {
    tiff_view view;
    tiff_directory directory;
    if (!read_first_directory(block->data, block->size, &view, &directory) ||
        find_field(&directory, RATIONAL_POLYNOMIALS))
        return false;
    const double centre = counts_from_centres(&directory) ? 0.5 : 0;
    for (uint32_t i = 0; i < directory.count; i++)
        for (size_t axis = 0; axis < 2 && directory.fields[i].type == DOUBLE_TYPE; axis++)
            map_axis(
                &directory.fields[i], axis,
                (axis_map){maps[axis].start + centre * (maps[axis].step - 1), maps[axis].step});
    return true;
}

void metadata_resample(picture_metadata *metadata, double x, double y, double x_step, double y_step,
                       remarks *notes) {
    metadata->x_resolution /= x_step;
    metadata->y_resolution /= y_step;
    blob *block = &metadata->items[METADATA_GEOTIFF];
    if (!block->size || (x == 0 && y == 0 && x_step == 1 && y_step == 1) ||
        map_block(block, (axis_map[]){{x, x_step}, {y, y_step}}))
        return;
    note_warning(notes, "the georeferencing is dropped, as it cannot follow the new pixel grid");
    free(block->data);
    *block = (blob){0};
}

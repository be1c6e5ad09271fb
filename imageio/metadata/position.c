#include "imageio/metadata/position.h"
#include "imageio/metadata/tiff_directory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIXEL_SCALE = 33550, TIE_POINTS = 33922, TRANSFORMATION = 34264 };
enum { GEO_KEYS = 34735, GEO_DOUBLES = 34736, GEO_TEXTS = 34737, RATIONAL_POLYNOMIALS = 50844 };
enum { MODEL_KEY = 1024, RASTER_KEY = 1025, GEOGRAPHIC_KEY = 2048, PROJECTED_KEY = 3072 };
enum { PROJECTED_CITATION_KEY = 3073, PROJECTION_KEY = 3074, USER_DEFINED = 32767 };
enum { MODEL_PROJECTED = 1, MODEL_GEOGRAPHIC = 2, PIXEL_IS_AREA = 1, PIXEL_IS_POINT = 2 };
/* Where the rational polynomials keep the offset and scale of columns. Those of rows lie before. */
enum { COLUMN_OFFSET_PLACE = 3, COLUMN_SCALE_PLACE = 8 };

static bool is_placing_tag(uint16_t tag) {
    return tag == PIXEL_SCALE || tag == TIE_POINTS || tag == TRANSFORMATION;
}

static bool is_system_tag(uint16_t tag) { return tag >= GEO_KEYS && tag <= GEO_TEXTS; }

bool is_position_tag(uint16_t tag) {
    return is_placing_tag(tag) || is_system_tag(tag) || tag == RATIONAL_POLYNOMIALS;
}

/* Of a key that is one code; 0 if it is not there. */
static uint32_t key_value(const tiff_directory *directory, uint32_t key) {
    const tiff_field *keys = find_field(directory, GEO_KEYS);
    for (size_t i = 4; keys && keys->type == TIFF_SHORT && i + 4 <= keys->count; i += 4)
        if (field_value(keys, i) == key)
            return (uint32_t)field_value(keys, i + 3);
    return 0;
}

static bool counts_from_centres(const tiff_directory *directory) {
    return key_value(directory, RASTER_KEY) == PIXEL_IS_POINT;
}

/* ---- Following a new grid (annex B.2) ------------------------------------------------------- */

/* The field lies in a block that the description owns. */
static void put_double(const tiff_field *field, size_t index, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = field->big_endian ? __builtin_bswap64(bits) : bits;
    memcpy((uint8_t *)field->values + index * sizeof bits, &bits, sizeof bits);
}

static void map_axis(const tiff_field *field, size_t axis, pixel_map map) {
    if (field->tag == PIXEL_SCALE && axis < field->count)
        put_double(field, axis, field_value(field, axis) * map.step);
    for (size_t i = axis; field->tag == TIE_POINTS && i < field->count; i += 6)
        put_double(field, i, (field_value(field, i) - map.start) / map.step);
    for (size_t row = 0; field->tag == TRANSFORMATION && row + 4 <= field->count; row += 4) {
        const double slope = field_value(field, row + axis);
        put_double(field, row + 3, field_value(field, row + 3) + slope * map.start);
        put_double(field, row + axis, slope * map.step);
    }
    if (field->tag == RATIONAL_POLYNOMIALS && field->count > COLUMN_SCALE_PLACE) {
        const size_t offset = COLUMN_OFFSET_PLACE - axis, scale = COLUMN_SCALE_PLACE - axis;
        put_double(field, offset, (field_value(field, offset) - map.start) / map.step);
        put_double(field, scale, field_value(field, scale) / map.step);
    }
}

bool position_follow_grid(blob *block, const pixel_map maps[2]) {
    tiff_view view;
    tiff_directory directory;
    if (!read_first_directory(block->data, block->size, &view, &directory))
        return false;
    const bool is_by_centres = counts_from_centres(&directory);
    for (const tiff_field *field = directory.fields; field < directory.fields + directory.count;
         field++) {
        if (is_placing_tag(field->tag) && field->type != TIFF_DOUBLE)
            return false;
        const double centre = is_by_centres || field->tag == RATIONAL_POLYNOMIALS ? 0.5 : 0;
        for (size_t axis = 0; axis < 2 && field->type == TIFF_DOUBLE; axis++)
            map_axis(
                field, axis,
                (pixel_map){maps[axis].start + centre * (maps[axis].step - 1), maps[axis].step});
    }
    return true;
}

/* ---- Setting it from other statements ------------------------------------------------------- */

static bool read_fields(const description *picture, tiff_directory *fields) {
    const blob *block = &picture->blocks[BLOCK_GEOTIFF];
    tiff_view view;
    fields->count = 0;
    return read_first_directory(block->data, block->size, &view, fields);
}

bool position_has_transform(const description *picture) {
    tiff_directory fields;
    return read_fields(picture, &fields) &&
           (find_field(&fields, TIE_POINTS) || find_field(&fields, TRANSFORMATION));
}

static bool read_stated_transform(const tiff_directory *fields, double t[6]) {
    static const size_t places[] = {3, 0, 1, 7, 4, 5}; /* in the matrix of 4 by 4 */
    const tiff_field *matrix = find_field(fields, TRANSFORMATION);
    const tiff_field *scale = find_field(fields, PIXEL_SCALE),
                     *tie = find_field(fields, TIE_POINTS);
    if (!scale || !tie) {
        for (size_t i = 0; i < COUNT_OF(places); i++)
            t[i] = field_value(matrix, places[i]);
        return matrix && matrix->type == TIFF_DOUBLE;
    }
    t[1] = field_value(scale, 0);
    t[5] = -field_value(scale, 1);
    t[2] = t[4] = 0;
    t[0] = field_value(tie, 3) - field_value(tie, 0) * t[1];
    t[3] = field_value(tie, 4) - field_value(tie, 1) * t[5];
    /* Readers disagree on what a negative scale means. */
    return scale->type == TIFF_DOUBLE && tie->type == TIFF_DOUBLE && t[1] > 0 && t[5] < 0;
}

static bool read_transform(const tiff_directory *fields, double transform[6]) {
    bool worked = read_stated_transform(fields, transform);
    for (double *axis = transform; axis < transform + 6; axis += 3) {
        axis[0] -= counts_from_centres(fields) ? (axis[1] + axis[2]) / 2 : 0;
        worked &= isfinite(axis[0] + axis[1] + axis[2]) != 0;
    }
    return worked;
}

bool position_is_centred_matrix(const description *picture, double transform[6]) {
    tiff_directory fields;
    return read_fields(picture, &fields) && counts_from_centres(&fields) &&
           !find_field(&fields, PIXEL_SCALE) && read_transform(&fields, transform);
}

uint32_t position_as_grid(const description *picture, double transform[6]) {
    tiff_directory fields;
    if (!read_fields(picture, &fields) || !read_transform(&fields, transform) ||
        key_value(&fields, PROJECTION_KEY)) /* which may contradict the code */
        return 0;
    const bool is_geographic = key_value(&fields, MODEL_KEY) == MODEL_GEOGRAPHIC;
    const uint32_t code = key_value(&fields, is_geographic ? GEOGRAPHIC_KEY : PROJECTED_KEY);
    return epsg_kind(code) == SYSTEM_UNKNOWN ? 0 : code;
}

static void add_values(description *picture, tiff_directory *to, uint16_t tag, uint16_t type,
                       const void *values, size_t count, remarks *notes) {
    tiff_field field = {.tag = tag, .type = type, .count = (uint32_t)count};
    field.values = pool_copy(&picture->memory, values, field_bytes(&field), notes);
    to->unreadable += !field.values;
    add_field(to, field);
}

/* `centre` is where in a pixel its coordinates lie: 0 at the corner, or a half. */
static void add_transform(description *picture, tiff_directory *to, const double t[6],
                          double centre, remarks *notes) {
    const double x = t[0] + centre * (t[1] + t[2]), y = t[3] + centre * (t[4] + t[5]);
    if (t[2] == 0 && t[4] == 0 && t[1] > 0 && t[5] < 0) {
        add_values(picture, to, PIXEL_SCALE, TIFF_DOUBLE, (double[]){t[1], -t[5], 0}, 3, notes);
        add_values(picture, to, TIE_POINTS, TIFF_DOUBLE, (double[]){0, 0, 0, x, y, 0}, 6, notes);
    } else {
        add_values(picture, to, TRANSFORMATION, TIFF_DOUBLE,
                   (double[]){t[1], t[2], 0, x, t[4], t[5], 0, y, 0, 0, 0, 0, 0, 0, 0, 1}, 16,
                   notes);
    }
}

static void add_control_points(description *picture, tiff_directory *to,
                               const stated_position *stated, double centre, remarks *notes) {
    add_values(picture, to, TIE_POINTS, TIFF_DOUBLE, stated->control_points,
               6 * stated->control_point_count, notes);
    const tiff_field *points = find_field(to, TIE_POINTS);
    for (size_t axis = 0; points && points->values && axis < 2; axis++)
        map_axis(points, axis, (pixel_map){centre, 1});
}

/* A system with no code goes as WKT in a citation, which is how GDAL and ArcGIS pass it on. */
static bool add_system(description *picture, tiff_directory *to, const char *system,
                       uint16_t raster, remarks *notes) {
    enum { LONGEST_CITATION = 2399 }; /* that GDAL reads */
    const uint32_t code = epsg_code_of(system);
    const system_kind kind = epsg_kind(code);
    const bool is_geographic = kind == SYSTEM_GEOGRAPHIC || kind == SYSTEM_GEOGRAPHIC_EAST_FIRST;
    uint16_t keys[4][4] = {{1, 1, 0, 3},
                           {MODEL_KEY, 0, 1, is_geographic ? MODEL_GEOGRAPHIC : MODEL_PROJECTED},
                           {RASTER_KEY, 0, 1, raster},
                           {is_geographic ? GEOGRAPHIC_KEY : PROJECTED_KEY, 0, 1, (uint16_t)code}};
    if (kind == SYSTEM_UNKNOWN) {
        char citation[LONGEST_CITATION + 1];
        const int length = snprintf(citation, sizeof citation, "ESRI PE String = %s|", system);
        if (length > LONGEST_CITATION || !strchr(system, '['))
            return attach_unread(picture, ATTACHED_UNREAD_POSITION, notes,
                                 "the coordinate system \"%.60s\"", system);
        keys[0][2] = 1; /* GeoTIFF 1.1, without which GDAL leaves out a system of heights */
        keys[1][3] = USER_DEFINED;
        memcpy(keys[3], (uint16_t[]){PROJECTED_CITATION_KEY, GEO_TEXTS, (uint16_t)length, 0},
               sizeof keys[3]);
        add_values(picture, to, GEO_TEXTS, TIFF_ASCII, citation, (size_t)length + 1, notes);
    }
    add_values(picture, to, GEO_KEYS, TIFF_SHORT, keys, sizeof keys / sizeof **keys, notes);
    return true;
}

bool position_set(description *picture, const stated_position *stated, remarks *notes) {
    tiff_directory old, fields = {0};
    (void)read_fields(picture, &old);
    const bool has_system = stated->reference_system && *stated->reference_system;
    const bool has_placing = stated->transform || stated->control_point_count;
    if (has_system &&
        !add_system(picture, &fields, stated->reference_system,
                    counts_from_centres(&old) ? PIXEL_IS_POINT : PIXEL_IS_AREA, notes))
        return false;
    if (stated->polynomials)
        add_values(picture, &fields, RATIONAL_POLYNOMIALS, TIFF_DOUBLE, stated->polynomials,
                   POLYNOMIAL_VALUES, notes);
    for (const tiff_field *field = old.fields; field < old.fields + old.count; field++)
        if (is_position_tag(field->tag) && !(has_system && is_system_tag(field->tag)) &&
            !(has_placing && is_placing_tag(field->tag)))
            add_field(&fields, *field);
    if (fields.unreadable)
        return false;
    const double centre = counts_from_centres(&fields) ? 0.5 : 0;
    if (stated->transform)
        add_transform(picture, &fields, stated->transform, centre, notes);
    else if (has_placing)
        add_control_points(picture, &fields, stated, centre, notes);
    return !fields.unreadable && set_block_of_fields(picture, BLOCK_GEOTIFF, NULL, &fields, notes);
}

/* A picture's position on Earth, kept as GeoTIFF's fields (OGC GeoTIFF 1.1) whatever stated it. */
#ifndef IMAGEIO_METADATA_POSITION_H
#define IMAGEIO_METADATA_POSITION_H

#include "imageio/description/description.h"

bool is_position_tag(uint16_t tag);

typedef struct {
    double start, step; /* old position = start + step * new position */
} pixel_map;

/* Keeps the block true when the picture is cropped or scaled. False if it cannot be read. */
bool position_follow_grid(blob *block, const pixel_map maps[2]);

enum { POLYNOMIAL_VALUES = 92 };

typedef struct { /* each part may be missing, and then the description keeps its own */
    /* As GDAL has it: x = t[0] + t[1] * column + t[2] * row, and y likewise from t[3] on, where
     * (0, 0) is the outer corner of the first pixel. */
    const double *transform;
    const double *control_points; /* six numbers each: column, row, 0, x, y, z */
    size_t control_point_count;
    const double *polynomials;    /* POLYNOMIAL_VALUES of them, as GeoTIFF's RPC field has them */
    const char *reference_system; /* an EPSG code in any of its spellings, or WKT */
} stated_position;

bool position_set(description *picture, const stated_position *stated, remarks *notes);
bool position_has_transform(const description *picture);
/* Whether it is a matrix that counts from the pixels' centres, and if so the transform. */
bool position_is_centred_matrix(const description *picture, double transform[6]);
/* Gives a transform as above and the system's EPSG code, or 0 unless the position is just that. */
uint32_t position_as_grid(const description *picture, double transform[6]);

typedef enum {
    SYSTEM_UNKNOWN,
    SYSTEM_GEOGRAPHIC, /* latitude first */
    SYSTEM_GEOGRAPHIC_EAST_FIRST,
    SYSTEM_PROJECTED, /* easting first */
    SYSTEM_PROJECTED_NORTH_FIRST
} system_kind;

/* The EPSG code that a name such as "urn:ogc:def:crs:EPSG::4326" or WKT gives, or 0. */
uint32_t epsg_code_of(const char *reference_system);
system_kind epsg_kind(uint32_t code);
static inline bool epsg_is_north_first(uint32_t code) {
    return epsg_kind(code) == SYSTEM_GEOGRAPHIC || epsg_kind(code) == SYSTEM_PROJECTED_NORTH_FIRST;
}

/* Sets the position from the rectified grid of a GMLJP2 document, if it has one. */
bool position_read_gml(description *picture, const blob *document, bool *is_found, remarks *notes);
/* Adds a GMLJP2 box, unless there is one or the position is no grid in a system with a code. */
bool position_attach_gml(description *picture, remarks *notes);

#endif

/* Pictures in the formats that people keep them in: PNG, TIFF, PNM, PAM, PGX and raw.
 *
 * picture_load and picture_save move a whole picture; readers and writers move some rows at a time.
 * Samples are never rescaled or corrected, except that a PNG's channels are all read at the depth
 * of its deepest. In memory they have the host's byte order and the smallest type that holds them.
 * A function that returns false or NULL says why in its remarks. */
#ifndef IMAGEIO_FORMATS_H
#define IMAGEIO_FORMATS_H

#include "gpuj2k/gpuj2k.h"
#include "imageio/files.h"

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    FORMAT_UNKNOWN,
    FORMAT_JPEG2000, /* recognised here, but left to libgpuj2k */
    FORMAT_PNG,
    FORMAT_TIFF,
    FORMAT_PNM, /* PGM or PPM, whichever fits; when reading, the whole family */
    FORMAT_PBM,
    FORMAT_PGM,
    FORMAT_PAM,
    FORMAT_PGX,
    FORMAT_RAW
} file_format;

/* Takes an extension with no dot, in any letter case, such as "PNG" or "pgx.gz". */
file_format format_of_extension(const char *extension);
file_format format_of_content(const input_file *file);
/* Knows some formats that cannot be read as well; NULL for the rest. */
const char *name_of_content(const input_file *file);

typedef struct {
    uint32_t width, height, components;
    uint32_t bits; /* of the deepest channel */
    bool is_signed;
    uint8_t channel_bits[4]; /* all zero unless the depths differ, which only PNG can hold */
    gpuj2k_colour_space colour_space;
    gpuj2k_alpha alpha;
} picture_shape;

static inline uint32_t bytes_for_bits(uint32_t bits) { return bits <= 8 ? 1 : bits <= 16 ? 2 : 4; }
static inline size_t shape_row_samples(const picture_shape *shape) {
    return (size_t)shape->width * shape->components;
}
static inline size_t shape_row_bytes(const picture_shape *shape) {
    return shape_row_samples(shape) * bytes_for_bits(shape->bits);
}
bool sample_type_is_signed(uint32_t sample_type);
/* Packed and interleaved, with no data yet. */
gpuj2k_pixels pixels_of_shape(const picture_shape *shape);

typedef enum {
    METADATA_ICC,
    METADATA_XMP,
    METADATA_EXIF, /* a TIFF structure with no image */
    METADATA_IPTC,
    METADATA_GEOTIFF, /* a TIFF file of one pixel, as GeoJP2 stores it */
    METADATA_KINDS
} metadata_kind;

typedef struct {
    blob items[METADATA_KINDS];
    double x_resolution, y_resolution; /* pixels per metre, or 0 */
} picture_metadata;

void metadata_free(picture_metadata *metadata);
/* Warns of each item whose bit (1 << kind) is not in `kept`; METADATA_KINDS is the resolution. */
void metadata_warn_dropped(const picture_metadata *metadata, uint32_t kept, const char *format,
                           remarks *notes);
/* Makes the resolution and the georeferencing true of a picture whose corner is at (x, y) of the
 * old one, and whose pixels each span x_step by y_step of the old ones. */
void metadata_resample(picture_metadata *metadata, double x, double y, double x_step, double y_step,
                       remarks *notes);

/* ---- Whole pictures ------------------------------------------------------------------------- */

typedef struct {
    /* Makes the input raw: planar and little-endian. "WxHxC:u12", or a type for each plane, the
     * last of which repeats, with any subsampling: "1920x1080x3:u8,u8/2x2". */
    const char *raw_layout;
    uint64_t max_bytes; /* of a picture, or any part of it, in memory; 0: no limit */
    uint64_t max_samples, max_metadata_bytes; /* of a picture; 0: no limit */
} read_options;

/* The refusal names the flag. A limit of 0 is none. */
bool check_sample_count(const gpuj2k_pixels *shape, uint64_t limit, remarks *notes);

typedef struct picture {
    gpuj2k_pixels pixels; /* read-only, and packed. Raw files and sets of PGX files give planes */
    picture_metadata metadata;
    input_file file; /* the samples may lie in it */
    void *memory;
    struct picture *parts; /* the owners of the planes */
    uint32_t part_count;
    uint32_t x_subsampling, y_subsampling; /* of a part */
} picture;

/* Options may be NULL. "x.pgx", if there is no such file, stands for x_0.pgx, x_1.pgx and so on. */
bool picture_load(const char *path, const read_options *options, picture *loaded, remarks *notes);
/* The same for a file that is open already, and which now belongs to the picture. */
bool picture_load_file(input_file *file, const read_options *options, picture *loaded,
                       remarks *notes);
void picture_free(picture *loaded);
bool raw_layout_is_valid(const char *layout);
bool raw_planes_are_alike(const char *layout);
/* The file that holds a component of "x.pgx", to be freed; NULL when out of memory. */
char *pgx_component_path(const char *path, uint32_t component);
/* How many files the name stands for; 0 if it is not that of a set. */
uint32_t pgx_set_size(const char *path);
/* Warns of older files that would change how a set of `count` components is read back. */
void pgx_warn_of_strays(const char *path, uint32_t count, remarks *notes);

typedef enum {
    TIFF_FORM_LZW = 1 << 0,
    TIFF_FORM_DEFLATE = 1 << 1,
    TIFF_FORM_PACKBITS = 1 << 2,
    TIFF_FORM_TILED = 1 << 3,
    TIFF_FORM_PLANAR = 1 << 4,
    TIFF_FORM_BIG_ENDIAN = 1 << 5,
    TIFF_FORM_BIGTIFF = 1 << 6 /* also chosen when the size calls for it */
} tiff_form;

typedef struct {
    file_format format;
    bool gzip;
    uint32_t tiff_forms;              /* tiff_form bits */
    const picture_metadata *metadata; /* or NULL */
} write_options;

/* PGX and raw are written plane by plane, so they take any planes. The rest are interleaved. */
static inline bool format_is_planar(file_format format) {
    return format == FORMAT_PGX || format == FORMAT_RAW;
}
/* A refusal names a format that can hold the shape. */
bool format_can_hold(file_format format, const picture_shape *shape, remarks *notes);
/* Saves packed, interleaved samples. Options may be NULL, for the format of the extension. */
bool picture_save(const char *path, const write_options *options, const picture_shape *shape,
                  const void *samples, remarks *notes);
/* Saves packed planes as raw, or "x.pgx" as x_0.pgx, x_1.pgx and so on. */
bool planes_save(const char *path, const write_options *options, const gpuj2k_plane *planes,
                 uint32_t count, remarks *notes);

/* ---- Some rows at a time: packed and interleaved, from the top down ------------------------- */

typedef struct picture_reader picture_reader;
typedef struct picture_writer picture_writer;

/* Borrows the file and the remarks until the close. A raw layout's planes must be alike. */
picture_reader *reader_open(const input_file *file, const read_options *options, remarks *notes);
const picture_shape *reader_shape(const picture_reader *reader);
/* What has been found so far: PNG may keep some of it after the rows. */
const picture_metadata *reader_metadata(const picture_reader *reader);
bool reader_read(picture_reader *reader, void *rows, uint32_t count);
/* Hands over the metadata, unless that is NULL. It is complete once the last row has been read. */
void reader_close(picture_reader *reader, picture_metadata *metadata);

output_file *output_open_for(const char *path, const write_options *options, remarks *notes);
/* Writes from the file's position. Borrows the file, metadata and remarks until the close. */
picture_writer *writer_open(output_file *file, const write_options *options,
                            const picture_shape *shape, remarks *notes);
bool writer_write(picture_writer *writer, const void *rows, uint32_t count);
/* Completes the picture if every row was written, and says whether it is whole. */
bool writer_close(picture_writer *writer);

/* The same for raw and PGX, with as many files as planes_save makes. */
typedef struct planar_writer planar_writer;
planar_writer *planar_open(const char *path, const write_options *options,
                           const picture_shape *shape, remarks *notes);
bool planar_write(planar_writer *writer, const void *rows, uint32_t count);
bool planar_close(planar_writer *writer, bool keep);

#ifdef __cplusplus
}
#endif
#endif

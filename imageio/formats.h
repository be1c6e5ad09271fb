/* Pictures in the formats that people keep them in: PNG, TIFF, JPEG, PNM, PAM, PFM, PGX and raw.
 *
 * picture_load and picture_save move a whole picture; readers and writers move some rows at a time.
 * Either way a description travels with the samples, which have the host's byte order in memory.
 * A function that returns false or NULL says why in its remarks. */
#ifndef IMAGEIO_FORMATS_H
#define IMAGEIO_FORMATS_H

#include "imageio/files/files.h"
#include "imageio/rows/conversion.h"

#ifdef __cplusplus
extern "C" {
#endif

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
    FORMAT_RAW,
    FORMAT_JPEG,
    FORMAT_PFM,
    FORMAT_COUNT
} file_format;

/* Takes an extension with no dot, in any letter case, such as "PNG" or "pgx.gz". */
file_format format_of_extension(const char *extension);
file_format format_of_content(const input_file *file);
/* Knows some formats that cannot be read as well; NULL for the rest. */
const char *name_of_content(const input_file *file);

/* ---- Reading -------------------------------------------------------------------------------- */

typedef struct {                        /* one picture of a TIFF file that has several */
    uint64_t directory, mask_directory; /* their offsets; the second may be 0 */
    uint64_t plane;                     /* of a stack behind one directory */
} picture_page;

/* Gives a list of all but overviews, which is to be freed in any case. */
bool list_pages(const input_file *file, picture_page **pages, size_t *count, remarks *notes);

typedef struct {
    const picture_page *page; /* the one to read; NULL refuses a file of several */
    const char *path;         /* beside which a world file, .aux.xml or mask may lie; or NULL */
    /* Makes the input raw and little-endian. "WxHxC:u12", or a type for each plane, the last of
     * which repeats, with any subsampling: "1920x1080x3:u8,u8/2x2". Floats are f16 and f32. */
    const char *raw_layout;
    bool is_interleaved; /* raw pixels, not planes */
    uint64_t max_bytes;  /* of a picture, or any part of it, in memory; 0: no limit */
    uint64_t max_samples, max_metadata_bytes; /* of a picture; 0: no limit */
} read_options;

/* The refusal names the flag. A limit of 0 is none. */
bool check_sample_count(const gpuj2k_pixels *shape, uint64_t limit, remarks *notes);
/* One output holds one image. `advice` may be NULL. Returns false. */
bool refuse_several(uint64_t count, const char *what, const char *advice, remarks *notes);
size_t raw_layout_bytes(const char *spelling); /* 0 if it is invalid */
bool raw_planes_are_alike(const char *layout);

typedef struct picture_reader picture_reader;

/* Gives the samples as they are stored, and fills in the description, which the caller frees in any
 * case. Borrows the file and the remarks. A raw layout's planes must be alike. */
picture_reader *reader_open(const input_file *file, const read_options *options,
                            description *described, remarks *notes);
/* For a file that is nothing but rows of this shape. */
picture_reader *reader_open_rows(const input_file *file, const picture_shape *shape,
                                 remarks *notes);
/* The rows from y on, where y is the next row or 0. */
bool reader_read(picture_reader *reader, uint32_t y, void *rows, uint32_t count);
void reader_close(picture_reader *reader); /* which may be NULL */

typedef struct picture {
    gpuj2k_pixels pixels; /* read-only, and packed. Raw files and sets of PGX files give planes */
    description described;
    input_file file; /* the samples may lie in it */
    void *memory;
    struct picture *parts; /* the owners of the planes */
    uint32_t part_count;
    uint32_t x_subsampling, y_subsampling; /* of a part */
} picture;

/* Gives the samples at the depth that they really have, and a palette's colours. Options may be
 * NULL. "x.pgx", if there is no such file, stands for x_0.pgx, x_1.pgx and so on. */
bool picture_load(const char *path, const read_options *options, picture *loaded, remarks *notes);
/* The same for a file that is open already, and which now belongs to the picture. */
bool picture_load_file(input_file *file, const read_options *options, picture *loaded,
                       remarks *notes);
/* Reads all the rows as they are stored, from a reader of the picture's own file. */
bool picture_read(picture *loaded, picture_reader *reader);
/* Turns planes that are all of one size into interleaved samples, and leaves any others. */
bool picture_interleave(picture *loaded, uint64_t max_bytes, remarks *notes);
/* Puts all the samples through a finished conversion that keeps their number of rows. */
bool picture_convert(picture *loaded, conversion *rows);
void picture_free(picture *loaded);

/* The file that holds a component of "x.pgx", to be freed; NULL when out of memory. */
char *pgx_component_path(const char *path, uint32_t component);
/* How many files the name stands for; 0 if it is not that of a set. */
uint32_t pgx_set_size(const char *path);

/* ---- Writing -------------------------------------------------------------------------------- */

typedef enum {
    TIFF_FORM_LZW = 1 << 0,
    TIFF_FORM_DEFLATE = 1 << 1,
    TIFF_FORM_PACKBITS = 1 << 2,
    TIFF_FORM_TILED = 1 << 3,
    TIFF_FORM_PLANAR = 1 << 4,
    TIFF_FORM_BIG_ENDIAN = 1 << 5,
    TIFF_FORM_BIGTIFF = 1 << 6, /* also chosen when the size calls for it */
    TIFF_FORM_PACKED = 1 << 7,  /* any depth as it is, not in whole bytes */
    TIFF_FORM_CLOUD = 1 << 8    /* a level of jpeg2000/pyramid.h: tiled, and by default deflated */
} tiff_form;

enum { USUAL_JPEG_QUALITY = 90 };
enum { CLOUD_TILE_SIDE = 512 }; /* as in GDAL's driver for such files */

typedef struct {
    file_format format;
    uint32_t output_flags; /* output_flags bits */
    uint32_t tiff_forms;   /* tiff_form bits */
    uint32_t quality;      /* of JPEG, from 1 to 100; 0: the usual one */
    bool is_interleaved;   /* raw pixels, not planes */
    bool samples_only;     /* the format need not say what they mean */
} write_options;

/* PGX and raw hold the samples as they are stored. The rest are for looking at. */
static inline bool format_is_for_samples(file_format format) {
    return format == FORMAT_PGX || format == FORMAT_RAW;
}
static inline bool writes_planes(const write_options *options) {
    return format_is_for_samples(options->format) && !options->is_interleaved;
}
bool format_holds_palette(file_format format, const description *described);
/* Makes the description, and by the conversion its samples, one that the format can hold. It warns
 * of what is dropped, or refuses and names a format that can hold the picture. */
bool fit_to_format(description *described, conversion *rows, const write_options *options,
                   remarks *notes);

typedef struct picture_writer picture_writer;

/* For a description that fits. "x.pgx" becomes x_0.pgx, x_1.pgx and so on. Borrows the description
 * and the remarks until the close. */
picture_writer *writer_open(const char *path, const write_options *options, description *described,
                            remarks *notes);
bool writer_write(void *writer, const void *rows, uint32_t count); /* a row_sink */
/* Says whether the picture was whole and is kept. The writer may be NULL. */
bool writer_close(picture_writer *writer, bool keep);
/* The same for a TIFF file that is to be joined to others: it never gets its name. */
bool writer_close_as_part(picture_writer *writer, bool keep, input_file *written);

/* Saves packed planes, which may differ in size, as raw or PGX. */
bool planes_save(const char *path, const write_options *options, const gpuj2k_plane *planes,
                 uint32_t count, remarks *notes);
/* Fits the description to the format, and writes all of its samples. */
bool picture_write(const char *path, const write_options *options, description *described,
                   const void *samples, remarks *notes);
/* The same for plain grey or RGB samples, in the format of the extension. */
bool picture_save(const char *path, uint32_t flags, const picture_shape *shape, const void *samples,
                  remarks *notes);

/* ---- What is there already ------------------------------------------------------------------ */

/* Whether writing the path, as a file or a PGX set, would meet a file that is not empty. */
bool output_exists(const char *path, const write_options *options);
/* Whether that is a whole picture of the format, with planes like these. */
bool existing_picture_fits(const char *path, const write_options *options,
                           const gpuj2k_plane *planes, uint32_t count, uint64_t max_bytes);
/* Refuses if older files would change how a PGX set of `count` components is read back. */
bool pgx_check_strays(const char *path, uint32_t count, remarks *notes);

#ifdef __cplusplus
}
#endif
#endif

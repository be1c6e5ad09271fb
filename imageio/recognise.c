/* Telling formats apart, by name and by content. */
#include "imageio/drivers.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

char *pgx_component_path(const char *path, uint32_t component) {
    const char *extension = path_extension(path);
    const char *tail = *extension ? extension - 1 : extension;
    char *name;
    return asprintf(&name, "%.*s_%u%s", (int)(tail - path), path, component, tail) < 0 ? NULL
                                                                                       : name;
}

file_format format_of_extension(const char *extension) {
    static const struct {
        const char *name;
        file_format format;
    } known[] = {{"png", FORMAT_PNG},      {"tif", FORMAT_TIFF},     {"tiff", FORMAT_TIFF},
                 {"pnm", FORMAT_PNM},      {"ppm", FORMAT_PNM},      {"pgm", FORMAT_PGM},
                 {"pbm", FORMAT_PBM},      {"pam", FORMAT_PAM},      {"pgx", FORMAT_PGX},
                 {"raw", FORMAT_RAW},      {"jp2", FORMAT_JPEG2000}, {"jph", FORMAT_JPEG2000},
                 {"j2k", FORMAT_JPEG2000}, {"j2c", FORMAT_JPEG2000}, {"jpc", FORMAT_JPEG2000},
                 {"jhc", FORMAT_JPEG2000}, {"jpg", FORMAT_JPEG},     {"jpeg", FORMAT_JPEG},
                 {"pfm", FORMAT_PFM}};
    const size_t length = strlen(extension) - (extension_is_gzip(extension) ? 3 : 0);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strlen(known[i].name) == length && !strncasecmp(extension, known[i].name, length))
            return known[i].format;
    return FORMAT_UNKNOWN;
}

typedef struct {
    const char *bytes;
    size_t size, offset;
    file_format format;
    const char *name;
} signature;

#define BYTES(text) text, sizeof(text) - 1

static const signature *find_signature(const input_file *file) {
    static const signature known[] = {
        {BYTES("\xFF\x4F\xFF\x51"), 0, FORMAT_JPEG2000, "JPEG 2000"},
        {BYTES("\0\0\0\x0CjP  "), 0, FORMAT_JPEG2000, "JPEG 2000"},
        {BYTES("\x89PNG"), 0, FORMAT_PNG, "PNG"},
        {BYTES("II*\0"), 0, FORMAT_TIFF, "TIFF"},
        {BYTES("MM\0*"), 0, FORMAT_TIFF, "TIFF"},
        {BYTES("II+\0"), 0, FORMAT_TIFF, "BigTIFF"},
        {BYTES("MM\0+"), 0, FORMAT_TIFF, "BigTIFF"},
        {BYTES("PG"), 0, FORMAT_PGX, "PGX"},
        {BYTES("PF\n"), 0, FORMAT_PFM, "PFM"},
        {BYTES("Pf\n"), 0, FORMAT_PFM, "PFM"},
        {BYTES("\x76\x2F\x31\x01"), 0, FORMAT_UNKNOWN, "floating-point OpenEXR"},
        {BYTES("\xFF\xD8\xFF"), 0, FORMAT_JPEG, "JPEG"},
        {BYTES("GIF8"), 0, FORMAT_UNKNOWN, "GIF"},
        {BYTES("WEBP"), 8, FORMAT_UNKNOWN, "WebP"},
        {BYTES("DICM"), 128, FORMAT_UNKNOWN, "DICOM"},
        {BYTES("%PDF"), 0, FORMAT_UNKNOWN, "PDF"},
        {BYTES("BM"), 0, FORMAT_UNKNOWN, "BMP"}};
    for (const signature *each = known; each < known + COUNT_OF(known); each++)
        if (file->size >= each->offset + each->size &&
            !memcmp(file->data + each->offset, each->bytes, each->size))
            return each;
    return NULL;
}

file_format format_of_content(const input_file *file) {
    const signature *found = find_signature(file);
    return found ? found->format : pnm_recognise(file) ? FORMAT_PNM : FORMAT_UNKNOWN;
}

const char *name_of_content(const input_file *file) {
    const signature *found = find_signature(file);
    return found ? found->name : pnm_recognise(file) ? "PNM" : NULL;
}

bool refuse_content(const input_file *file, remarks *notes) {
    const char *name = name_of_content(file);
    if (!file->size)
        return refuse(notes, "the file is empty");
    if (name)
        return refuse(notes, "it is a %s file; convert it to PNG, TIFF or PNM first", name);
    return refuse(
        notes, "not an image in a known format (PNG, TIFF, JPEG, PNM, PAM, PFM, PGX or JPEG 2000); "
               "raw samples need --raw WxHxC:u8");
}

/* Questions about an output that is there already. They read headers, and never samples. */
#include "imageio/drivers.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool component_exists(const char *path, uint32_t component) {
    char *name = pgx_component_path(path, component);
    const bool exists = name && access(name, F_OK) == 0;
    free(name);
    return exists;
}

uint32_t pgx_set_size(const char *path) {
    if (format_of_extension(path_extension(path)) != FORMAT_PGX || access(path, F_OK) == 0)
        return 0;
    uint32_t count = 0;
    while (component_exists(path, count))
        count++;
    return count;
}

bool pgx_check_strays(const char *path, uint32_t count, remarks *notes) {
    if (format_of_extension(path_extension(path)) != FORMAT_PGX)
        return true;
    if (access(path, F_OK) == 0)
        return refuse(notes, "the older %s would be read in place of the new files; remove it",
                      path);
    char *next = pgx_component_path(path, count);
    const bool worked =
        !next || access(next, F_OK) != 0 ||
        refuse(notes, "the older %s would be read as one more component; remove it", next);
    free(next);
    return worked;
}

bool output_exists(const char *path, const write_options *options) {
    if (options->output_flags & OUTPUT_IS_NEW || output_is_in_place(path))
        return false;
    /* The first of a set is written last. */
    char *first = options->format == FORMAT_PGX ? pgx_component_path(path, 0) : NULL;
    struct stat status;
    const bool exists = stat(first ? first : path, &status) == 0 && status.st_size > 0;
    free(first);
    return exists;
}

static bool is_like(const channel_description *channel, const gpuj2k_plane *plane) {
    return bytes_for_bits(channel->bits) == bytes_for_bits(plane->bits) &&
           channel->is_signed == sample_type_is_signed(plane->sample_type) &&
           channel->is_float == sample_type_is_float(plane->sample_type);
}

static bool content_fits(const input_file *file, file_format format, const gpuj2k_plane *planes,
                         uint32_t count, uint64_t max_bytes) {
    if (format == FORMAT_RAW) {
        uint64_t size = 0;
        for (uint32_t c = 0; c < count; c++)
            size += (uint64_t)planes[c].width * planes[c].height * bytes_for_bits(planes[c].bits);
        return file->size == size;
    }
    const bool is_netpbm = format >= FORMAT_PNM && format <= FORMAT_PAM;
    description found = {0};
    remarks ignored = {0};
    picture_reader *reader =
        format_of_content(file) == (is_netpbm ? FORMAT_PNM : format)
            ? reader_open(file, &(read_options){.max_bytes = max_bytes}, &found, &ignored)
            : NULL;
    bool fits = reader && !reader->is_cut && !(features_of(&found) & FEATURES_UNREAD) &&
                found.width == planes->width && found.height == planes->height;
    /* PNG's transparent colour is read as one more channel. */
    fits = fits && found.channel_count - found.channels[found.channel_count - 1].is_exact == count;
    for (uint32_t c = 0; fits && format != FORMAT_PFM && c < count; c++) /* which has one type */
        fits = is_like(&found.channels[c], &planes[c]);
    reader_close(reader);
    description_free(&found);
    return fits;
}

static bool file_fits(const char *path, file_format format, const gpuj2k_plane *planes,
                      uint32_t count, uint64_t max_bytes) {
    input_file file = {0};
    const bool fits = path && input_open(path, max_bytes, &file, &(remarks){0}) &&
                      content_fits(&file, format, planes, count, max_bytes);
    input_close(&file);
    return fits;
}

bool existing_picture_fits(const char *path, const write_options *options,
                           const gpuj2k_plane *planes, uint32_t count, uint64_t max_bytes) {
    if (options->format != FORMAT_PGX)
        return file_fits(path, options->format, planes, count, max_bytes);
    bool fits = true;
    for (uint32_t c = 0; fits && c < count; c++) {
        char *name = pgx_component_path(path, c);
        fits = file_fits(name, FORMAT_PGX, &planes[c], 1, max_bytes);
        free(name);
    }
    return fits;
}

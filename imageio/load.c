/* Readers, and whole pictures read through them. */
#include "imageio/drivers.h"

#include <stdlib.h>
#include <unistd.h>

enum { RESIDENT_BYTES = 16 << 20 };

void *allocate_state(void **state, size_t size, remarks *notes) {
    *state = calloc(1, size);
    if (!*state)
        note_error(notes, "out of memory");
    return *state;
}

bool check_shape(const picture_shape *shape, remarks *notes) {
    if (shape->bits < 1 || shape->bits > 32)
        return refuse(notes, "its depth is %u bits, but must be from 1 to 32", shape->bits);
    if (!shape->width || !shape->height || !shape->components ||
        shape->components > MAX_COMPONENTS ||
        shape_row_bytes(shape) > PTRDIFF_MAX / 4 / shape->height)
        return refuse(notes, "its size is impossible: %ux%u with %u components", shape->width,
                      shape->height, shape->components);
    return true;
}

bool reader_may_hold(const picture_reader *reader, const char *what, size_t size) {
    if (!reader->max_bytes || size <= reader->max_bytes)
        return true;
    reader->notes->over_memory_limit = true;
    return refuse(reader->notes, "%s take %zu bytes of memory", what, size);
}

bool check_sample_count(const gpuj2k_pixels *shape, uint64_t limit, remarks *notes) {
    const uint64_t samples = (uint64_t)shape->width * shape->height * shape->components;
    return !limit || samples <= limit ||
           refuse(notes, "it has %ju samples, over the %ju of --max-samples", (uintmax_t)samples,
                  (uintmax_t)limit);
}

static bool check_metadata_size(const picture_reader *reader) {
    const uint64_t limit = reader->max_metadata_bytes;
    size_t size = 0;
    for (uint32_t kind = 0; kind < METADATA_KINDS; kind++)
        size += reader->metadata.items[kind].size;
    return !limit || size <= limit ||
           refuse(reader->notes, "it has %zu bytes of metadata, over the %ju of --max-metadata",
                  size, (uintmax_t)limit);
}

static bool check_limits(const picture_reader *reader, const read_options *options) {
    const gpuj2k_pixels shape = pixels_of_shape(&reader->shape);
    return check_sample_count(&shape, options->max_samples, reader->notes) &&
           check_metadata_size(reader);
}

static bool start_reader(picture_reader *reader) {
    switch (format_of_content(reader->file)) {
    case FORMAT_PNG:
        return start_png_reader(reader);
    case FORMAT_TIFF:
        return start_tiff_reader(reader);
    case FORMAT_PNM:
        return start_pnm_reader(reader);
    case FORMAT_PGX:
        return start_pgx_reader(reader);
    default:
        return refuse_content(reader->file, reader->notes);
    }
}

picture_reader *reader_open(const input_file *file, const read_options *options, remarks *notes) {
    void *memory;
    picture_reader *reader = allocate_state(&memory, sizeof *reader, notes);
    if (!reader)
        return NULL;
    reader->file = file;
    reader->notes = notes;
    reader->max_bytes = options->max_bytes;
    reader->max_metadata_bytes = options->max_metadata_bytes;
    const bool has_started =
        options->raw_layout ? start_raw_reader(reader, options->raw_layout) : start_reader(reader);
    if (has_started && check_limits(reader, options))
        return reader;
    reader_close(reader, NULL);
    return NULL;
}

const picture_shape *reader_shape(const picture_reader *reader) { return &reader->shape; }

const picture_metadata *reader_metadata(const picture_reader *reader) { return &reader->metadata; }

/* A picture that is read bit by bit may be huge, so what has been read of its file is let go. */
bool reader_read(picture_reader *reader, void *rows, uint32_t count) {
    if (count > reader->shape.height - reader->next_row)
        return refuse(reader->notes, "it has only %u rows", reader->shape.height);
    const size_t row_bytes = shape_row_bytes(&reader->shape);
    const bool is_whole = count == reader->shape.height;
    const uint32_t step = is_whole ? count : (uint32_t)(RESIDENT_BYTES / row_bytes) + 1;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        taken = count - done < step ? count - done : step;
        if (!reader->read(reader, (uint8_t *)rows + done * row_bytes, taken))
            return false;
        reader->next_row += taken;
        reader->resident_bytes += is_whole ? 0 : taken * row_bytes;
        if (reader->resident_bytes >= RESIDENT_BYTES) {
            input_evict(reader->file);
            reader->resident_bytes = 0;
        }
    }
    return check_metadata_size(reader); /* PNG may have more after its rows */
}

void reader_close(picture_reader *reader, picture_metadata *metadata) {
    if (reader->release)
        reader->release(reader);
    if (metadata)
        *metadata = reader->metadata;
    else
        metadata_free(&reader->metadata);
    free(reader->state);
    free(reader);
}

bool sample_type_is_signed(uint32_t sample_type) {
    return sample_type == GPUJ2K_S8 || sample_type == GPUJ2K_S16 || sample_type == GPUJ2K_S32;
}

static gpuj2k_sample_type sample_type_of(const picture_shape *shape) {
    if (shape->is_signed)
        return shape->bits <= 8 ? GPUJ2K_S8 : shape->bits <= 16 ? GPUJ2K_S16 : GPUJ2K_S32;
    return shape->bits <= 8 ? GPUJ2K_U8 : shape->bits <= 16 ? GPUJ2K_U16 : GPUJ2K_U32;
}

gpuj2k_pixels pixels_of_shape(const picture_shape *shape) {
    return (gpuj2k_pixels){.struct_size = sizeof(gpuj2k_pixels),
                           .sample_type = sample_type_of(shape),
                           .bits = shape->bits,
                           .width = shape->width,
                           .height = shape->height,
                           .components = shape->components,
                           .colour_space = shape->colour_space,
                           .alpha = shape->alpha,
                           .size = shape_row_bytes(shape) * shape->height};
}

bool read_whole_picture(picture_reader *reader, picture *loaded) {
    const picture_shape *shape = &reader->shape;
    loaded->pixels = pixels_of_shape(shape);
    loaded->pixels.data = (void *)reader->samples_in_place;
    const size_t size = loaded->pixels.size;
    if (reader->samples_in_place)
        return true;
    if (!reader_may_hold(reader, "its samples", size))
        return false;
    loaded->pixels.data = loaded->memory = allocate_samples(size, reader->notes);
    return loaded->memory && reader_read(reader, loaded->memory, shape->height);
}

bool join_parts(picture *whole, uint32_t width, uint32_t height, remarks *notes) {
    gpuj2k_plane *planes =
        allocate_state(&whole->memory, whole->part_count * sizeof *planes, notes);
    if (!planes)
        return false;
    whole->pixels = (gpuj2k_pixels){.struct_size = sizeof(gpuj2k_pixels),
                                    .width = width,
                                    .height = height,
                                    .components = whole->part_count,
                                    .planes = planes};
    for (uint32_t c = 0; c < whole->part_count; c++) {
        const picture *part = &whole->parts[c];
        planes[c] = (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                                   .sample_type = part->pixels.sample_type,
                                   .bits = part->pixels.bits,
                                   .width = part->pixels.width,
                                   .height = part->pixels.height,
                                   .x_subsampling = part->x_subsampling,
                                   .y_subsampling = part->y_subsampling,
                                   .data = part->pixels.data,
                                   .size = part->pixels.size};
    }
    return true;
}

static bool load_recognised(const read_options *options, picture *loaded, remarks *notes) {
    picture_reader *reader = reader_open(&loaded->file, options, notes);
    if (!reader)
        return false;
    const bool worked = read_whole_picture(reader, loaded);
    reader_close(reader, &loaded->metadata);
    if (loaded->memory)
        input_close(&loaded->file);
    return worked;
}

static const read_options default_options;

bool picture_load_file(input_file *file, const read_options *options, picture *loaded,
                       remarks *notes) {
    options = options ? options : &default_options;
    *loaded = (picture){.file = *file};
    *file = (input_file){0};
    const bool fits = !options->max_bytes || loaded->file.size <= options->max_bytes;
    const bool worked = (!fits || input_prefetch(&loaded->file, notes)) &&
                        (options->raw_layout ? load_raw(options, loaded, notes)
                                             : load_recognised(options, loaded, notes));
    if (!worked)
        picture_free(loaded);
    return worked;
}

static bool load_one_file(const char *path, const read_options *options, picture *loaded,
                          remarks *notes) {
    input_file file;
    return input_open(path, options->max_bytes, &file, notes) &&
           picture_load_file(&file, options, loaded, notes);
}

uint32_t pgx_set_size(const char *path) {
    if (format_of_extension(path_extension(path)) != FORMAT_PGX || access(path, F_OK) == 0)
        return 0;
    for (uint32_t count = 0;; count++) {
        char *name = pgx_component_path(path, count);
        const bool exists = name && access(name, F_OK) == 0;
        free(name);
        if (!exists)
            return count;
    }
}

void pgx_warn_of_strays(const char *path, uint32_t count, remarks *notes) {
    if (format_of_extension(path_extension(path)) != FORMAT_PGX)
        return;
    char *next = pgx_component_path(path, count);
    if (next && access(next, F_OK) == 0)
        note_warning(notes, "the older %s would be read as one more component; remove it", next);
    free(next);
    if (access(path, F_OK) == 0)
        note_warning(notes, "the older %s would be read in place of the new files; remove it",
                     path);
}

/* The smallest subsampling that gives a plane its size, or 0. */
static uint32_t infer_subsampling(uint32_t full, uint32_t part) {
    const uint32_t step = (full - 1) / part + 1;
    return step <= UINT8_MAX && (full - 1) / step + 1 == part ? step : 0;
}

static bool load_pgx_set(const char *path, const read_options *options, picture *whole,
                         remarks *notes) {
    const gpuj2k_pixels *first = &whole->parts[0].pixels;
    for (uint32_t c = 0; c < whole->part_count; c++) {
        picture *part = &whole->parts[c];
        char *name = pgx_component_path(path, c);
        const bool worked = name ? load_one_file(name, options, part, notes) : refuse_memory(notes);
        free(name);
        if (!worked)
            return false;
        part->x_subsampling = infer_subsampling(first->width, part->pixels.width);
        part->y_subsampling = infer_subsampling(first->height, part->pixels.height);
        if (part->pixels.components != 1 || !part->x_subsampling || !part->y_subsampling)
            return refuse(notes, "component %u is not one plane of the first's size or a fraction",
                          c);
    }
    return join_parts(whole, first->width, first->height, notes) &&
           check_sample_count(&whole->pixels, options->max_samples, notes);
}

bool picture_load(const char *path, const read_options *options, picture *loaded, remarks *notes) {
    options = options ? options : &default_options;
    *loaded = (picture){0};
    const uint32_t count = options->raw_layout ? 0 : pgx_set_size(path);
    if (!count)
        return load_one_file(path, options, loaded, notes);
    loaded->parts = calloc(count, sizeof *loaded->parts);
    if (!loaded->parts)
        return refuse_memory(notes);
    loaded->part_count = count;
    const bool worked = load_pgx_set(path, options, loaded, notes);
    if (!worked)
        picture_free(loaded);
    return worked;
}

static void free_own_storage(picture *loaded) {
    metadata_free(&loaded->metadata);
    input_close(&loaded->file);
    free(loaded->memory);
}

void picture_free(picture *loaded) {
    for (uint32_t c = 0; c < loaded->part_count; c++)
        free_own_storage(&loaded->parts[c]);
    free(loaded->parts);
    free_own_storage(loaded);
    *loaded = (picture){0};
}

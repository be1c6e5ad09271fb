/* Whole pictures in memory. */
#include "imageio/drivers.h"
#include "imageio/operations/operations.h"

#include <stdlib.h>

bool picture_read(picture *loaded, picture_reader *reader) {
    const picture_shape shape = reader_given_shape(reader);
    loaded->pixels = pixels_of_shape(&shape);
    const uint64_t limit = reader->options.max_bytes;
    if ((!limit || loaded->file.size <= limit) && !input_prefetch(&loaded->file, reader->notes))
        return false;
    loaded->pixels.data = reader->mask ? NULL : (void *)reader->samples_in_place;
    if (loaded->pixels.data)
        return true;
    if (!reader_may_hold(reader, "its samples", loaded->pixels.size))
        return false;
    loaded->pixels.data = loaded->memory = allocate_samples(loaded->pixels.size, reader->notes);
    return loaded->memory && reader_read(reader, 0, loaded->memory, shape.height);
}

static void free_samples(picture *loaded) {
    for (uint32_t c = 0; c < loaded->part_count; c++)
        picture_free(&loaded->parts[c]);
    free(loaded->parts);
    free(loaded->memory);
    input_close(&loaded->file);
    *loaded = (picture){.described = loaded->described};
}

void picture_free(picture *loaded) {
    free_samples(loaded);
    description_free(&loaded->described);
}

static void *allocate_picture(const picture_shape *shape, uint64_t max_bytes, remarks *notes) {
    return may_hold("its samples", shape_bytes(shape), max_bytes, notes)
               ? allocate_samples(shape_bytes(shape), notes)
               : NULL;
}

static void replace_samples(picture *loaded, const picture_shape *shape, void *samples) {
    free_samples(loaded);
    loaded->pixels = pixels_of_shape(shape);
    loaded->pixels.data = loaded->memory = samples;
}

bool picture_convert(picture *loaded, conversion *rows) {
    if (!conversion_is_needed(rows)) {
        const gpuj2k_pixels converted = pixels_of_shape(&rows->to);
        loaded->pixels.sample_type = loaded->pixels.planes ? 0 : converted.sample_type;
        loaded->pixels.bits = loaded->pixels.planes ? 0 : converted.bits;
        return true;
    }
    if (loaded->pixels.planes)
        return refuse(rows->notes,
                      "its samples would have to change, and its planes differ in size");
    void *samples = allocate_picture(&rows->to, rows->max_bytes, rows->notes);
    const bool worked =
        samples && convert_rows(rows, loaded->pixels.data, 0, rows->to.height, samples);
    replace_samples(loaded, &rows->to, samples);
    return worked;
}

bool picture_interleave(picture *loaded, uint64_t max_bytes, remarks *notes) {
    const gpuj2k_pixels *pixels = &loaded->pixels;
    if (!pixels->planes || loaded->described.is_subsampled)
        return true;
    const picture_shape shape = description_shape(&loaded->described);
    if (shape.is_float && !has_one_depth(&loaded->described))
        return refuse(notes, "its samples would have to change, and its planes differ in kind");
    const size_t bytes = bytes_for_bits(shape.bits), area = (size_t)shape.width * shape.height;
    uint8_t *samples =
        check_shape(&shape, notes) ? allocate_picture(&shape, max_bytes, notes) : NULL;
    for (size_t c = 0; samples && c < shape.components; c++)
        for (size_t i = 0; i < area; i++)
            put_sample(
                samples, i * shape.components + c, (uint32_t)bytes,
                (uint32_t)sample_at(pixels->planes[c].data, i, pixels->planes[c].sample_type));
    if (samples)
        replace_samples(loaded, &shape, samples);
    return samples != NULL;
}

bool join_parts(picture *whole, uint32_t width, uint32_t height, remarks *notes) {
    gpuj2k_plane *planes =
        allocate_state(&whole->memory, whole->part_count * sizeof *planes, notes);
    const picture_shape shape = {width, height, whole->part_count, .bits = 1};
    if (!planes || !description_start(&whole->described, &shape, notes))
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
        whole->described.channels[c].bits = part->pixels.bits;
        whole->described.channels[c].is_signed = sample_type_is_signed(part->pixels.sample_type);
        whole->described.channels[c].is_float = sample_type_is_float(part->pixels.sample_type);
        whole->described.is_subsampled |= part->x_subsampling > 1 || part->y_subsampling > 1;
    }
    return true;
}

static bool make_plain(picture *loaded, uint64_t max_bytes, remarks *notes) {
    description *described = &loaded->described;
    survey found = {0};
    conversion rows;
    conversion_start(&rows, described, max_bytes, notes);
    bool worked = (!narrowing_needs_survey(described) ||
                   (survey_start(&found, described, max_bytes, notes) &&
                    survey_rows(&found, loaded->pixels.data, 0, described->height))) &&
                  mask_joint_nodata(described, &rows) && narrow(described, &rows, &found, true) &&
                  (!has_palette(described) || expand_palette(described, &rows, notes));
    conversion_finish(&rows, described);
    worked = worked && picture_convert(loaded, &rows);
    survey_free(&found);
    conversion_free(&rows);
    return worked;
}

static bool load_stored(const read_options *options, picture *loaded, remarks *notes) {
    picture_reader *reader = reader_open(&loaded->file, options, &loaded->described, notes);
    const bool worked = reader && picture_read(loaded, reader);
    reader_close(reader);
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
    const bool worked =
        options->raw_layout && !options->is_interleaved
            ? load_raw_planes(options, loaded, notes)
            : load_stored(options, loaded, notes) && make_plain(loaded, options->max_bytes, notes);
    if (!worked)
        picture_free(loaded);
    return worked;
}

/* The smallest subsampling that gives a plane its size, or 0. */
static uint32_t infer_subsampling(uint32_t full, uint32_t part) {
    const uint32_t step = (full - 1) / part + 1;
    return step <= UINT8_MAX && (full - 1) / step + 1 == part ? step : 0;
}

static bool load_pgx_set(const char *path, const read_options *options, picture *whole,
                         remarks *notes) {
    const gpuj2k_pixels *first = &whole->parts[0].pixels;
    read_options of_part = *options;
    of_part.path = NULL;
    for (uint32_t c = 0; c < whole->part_count; c++) {
        picture *part = &whole->parts[c];
        char *name = pgx_component_path(path, c);
        const bool worked = name ? input_open(name, options->max_bytes, &part->file, notes) &&
                                       load_stored(&of_part, part, notes)
                                 : refuse_memory(notes);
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
    input_file file;
    if (!count)
        return input_open(path, options->max_bytes, &file, notes) &&
               picture_load_file(&file, options, loaded, notes);
    loaded->parts = calloc(count, sizeof *loaded->parts);
    if (!loaded->parts)
        return refuse_memory(notes);
    loaded->part_count = count;
    const bool worked = load_pgx_set(path, options, loaded, notes);
    if (!worked)
        picture_free(loaded);
    return worked;
}

/* What every reader does around its format: limits, the files beside it, a mask, starting again. */
#include "imageio/drivers.h"
#include "imageio/metadata/gdal_bands.h"
#include "imageio/metadata/sidecars.h"

#include <stdlib.h>
#include <string.h>

enum { RESIDENT_BYTES = 16 << 20 };

void *allocate_state(void **state, size_t size, remarks *notes) {
    *state = calloc(1, size);
    if (!*state)
        note_error(notes, "out of memory");
    return *state;
}

bool check_shape(const picture_shape *shape, remarks *notes) {
    if (!shape->is_float && (shape->bits < 1 || shape->bits > 32))
        return refuse(notes, "its depth is %u bits, but must be from 1 to 32", shape->bits);
    if (shape->is_float && shape->bits != 16 && shape->bits != 32)
        return refuse(notes, "its floats have %u bits, and only 16 or 32 can be coded",
                      shape->bits);
    if (!shape->width || !shape->height || !shape->components ||
        shape->components > MAX_COMPONENTS ||
        shape_row_bytes(shape) > PTRDIFF_MAX / 4 / shape->height)
        return refuse(notes, "its size is impossible: %ux%u with %u components", shape->width,
                      shape->height, shape->components);
    return true;
}

bool describe_shape(const picture_reader *reader, description *described) {
    return check_shape(&reader->shape, reader->notes) &&
           description_start(described, &reader->shape, reader->notes);
}

bool check_sample_count(const gpuj2k_pixels *shape, uint64_t limit, remarks *notes) {
    const uint64_t samples = (uint64_t)shape->width * shape->height * shape->components;
    return !limit || samples <= limit ||
           refuse(notes, "it has %ju samples, over the %ju of --max-samples", (uintmax_t)samples,
                  (uintmax_t)limit);
}

bool refuse_several(uint64_t count, const char *what, const char *advice, remarks *notes) {
    return refuse(notes, "it holds %ju images, as %s, and an output holds one; %s",
                  (uintmax_t)count, what, advice ? advice : "split it first");
}

static bool check_limits(const picture_reader *reader, const description *described) {
    const picture_shape given = reader_given_shape(reader);
    const gpuj2k_pixels shape = pixels_of_shape(&given);
    const uint64_t limit = reader->options.max_metadata_bytes;
    const size_t size = description_metadata_bytes(described);
    return check_sample_count(&shape, reader->options.max_samples, reader->notes) &&
           (!limit || size <= limit ||
            refuse(reader->notes, "it has %zu bytes of metadata, over the %ju of --max-metadata",
                   size, (uintmax_t)limit));
}

static reader_start *start_for(const input_file *file, const read_options *options) {
    static reader_start *const starts[FORMAT_COUNT] = {
        [FORMAT_PNG] = start_png_reader, [FORMAT_TIFF] = start_tiff_reader,
        [FORMAT_PNM] = start_pnm_reader, [FORMAT_PGX] = start_pgx_reader,
        [FORMAT_RAW] = start_raw_reader, [FORMAT_JPEG] = start_jpeg_reader,
        [FORMAT_PFM] = start_pfm_reader};
    return starts[options->raw_layout ? FORMAT_RAW : format_of_content(file)];
}

static picture_reader *new_reader(picture_reader model) {
    void *memory;
    picture_reader *reader = allocate_state(&memory, sizeof *reader, model.notes);
    if (reader)
        *reader = model;
    return reader;
}

static void stop_format(picture_reader *reader) {
    if (reader->release)
        reader->release(reader);
    free(reader->state);
    reader->release = NULL;
    reader->state = NULL;
}

static bool start_again(picture_reader *reader) {
    description known = {0};
    stop_format(reader);
    reader->next_row = 0;
    const bool worked = reader->start(reader, &known);
    description_free(&known);
    return worked;
}

/* ---- Masks ---------------------------------------------------------------------------------- */

static bool open_mask_file(picture_reader *reader) {
    char *path = reader->options.path ? sidecar_mask_path(reader->options.path) : NULL;
    remarks opening = {0};
    const bool worked =
        !path ||
        (input_open(path, reader->options.max_bytes, &reader->mask_file, &opening) &&
         format_of_content(&reader->mask_file) == FORMAT_TIFF) ||
        refuse(reader->notes, "its mask %s cannot be read as TIFF", path);
    free(path);
    return worked;
}

static bool open_mask(picture_reader *reader, description *described) {
    if (!reader->mask_directory && !open_mask_file(reader))
        return false;
    if (!reader->mask_directory && !reader->mask_file.size)
        return true;
    picture_reader *mask = reader->mask = new_reader(
        (picture_reader){.file = reader->mask_directory ? reader->file : &reader->mask_file,
                         .notes = reader->notes,
                         .options = reader->options,
                         .start = start_tiff_mask_reader,
                         .mask_directory = reader->mask_directory});
    if (!mask || !start_again(mask))
        return false;
    if (mask->shape.width != reader->shape.width || mask->shape.height != reader->shape.height ||
        mask->shape.components != 1 || mask->shape.bits > 8)
        return refuse(reader->notes, "its mask, inside it or in a .msk file, is not one plane of "
                                     "its own size; masks for each band are not read");
    const size_t size = shape_row_bytes(&reader->shape) + reader->shape.width;
    reader->is_cut |= mask->is_cut;
    reader->unmasked_row = reader_may_hold(reader, "its rows each", size)
                               ? allocate_samples(size, reader->notes)
                               : NULL;
    return reader->unmasked_row &&
           add_channels(described, mask_channel(described), 1, reader->notes);
}

picture_shape reader_given_shape(const picture_reader *reader) {
    picture_shape shape = reader->shape;
    shape.components += reader->mask != NULL;
    return shape;
}

static bool read_stored(picture_reader *reader, uint8_t *rows, uint32_t count) {
    const bool worked = reader->read(reader, rows, count);
    reader->next_row += count;
    return worked;
}

static bool read_masked(picture_reader *reader, uint8_t *to, uint32_t count) {
    const picture_shape *shape = &reader->shape;
    const size_t bytes = bytes_for_bits(shape->bits), pixel_bytes = shape->components * bytes;
    const uint32_t mark = (uint32_t)valid_mark(shape->bits, shape->is_float);
    uint8_t *row = reader->unmasked_row, *mask = row + shape_row_bytes(shape);
    for (uint32_t y = 0; y < count; y++) {
        if (!read_stored(reader, row, 1) || !read_stored(reader->mask, mask, 1))
            return false;
        for (size_t x = 0; x < shape->width; x++) {
            const uint32_t is_valid = mask[x] ? mark : 0;
            to = mempcpy(mempcpy(to, row + x * pixel_bytes, pixel_bytes), &is_valid, bytes);
        }
    }
    return true;
}

/* ---- Readers -------------------------------------------------------------------------------- */

static bool find_missing_samples(picture_reader *reader, const description *described) {
    reader->missing_samples = calloc(described->channel_count, sizeof *reader->missing_samples);
    for (uint32_t c = 0; reader->missing_samples && c < described->channel_count; c++) {
        const channel_description *channel = &described->channels[c];
        const int64_t zero = c == 0 && described->was_white_zero
                                 ? lowest_sample(channel) + highest_sample(channel)
                                 : 0;
        reader->missing_samples[c] =
            (uint32_t)(nodata_is_sample(channel) ? nodata_sample(channel) : zero);
    }
    return reader->missing_samples || refuse_memory(reader->notes);
}

static bool start_reader(picture_reader *reader, description *described) {
    const read_options *options = &reader->options;
    if (!reader->start(reader, described) ||
        !sidecars_read(described, options->path, options->max_metadata_bytes, NULL, reader->notes))
        return false;
    if (!settle_gdal_items(described, reader->notes))
        return false;
    if (described->was_white_zero)
        follow_inversion(described);
    return find_missing_samples(reader, described) && open_mask(reader, described) &&
           check_limits(reader, described);
}

picture_reader *reader_open(const input_file *file, const read_options *options,
                            description *described, remarks *notes) {
    picture_reader *reader = new_reader((picture_reader){
        .file = file, .notes = notes, .options = *options, .start = start_for(file, options)});
    if (reader && (reader->start ? start_reader(reader, described) : refuse_content(file, notes)))
        return reader;
    reader_close(reader);
    return NULL;
}

static bool start_rows_reader(picture_reader *reader, description *described) {
    (void)described;
    return start_plain_reader(reader, (plain_layout){0});
}

picture_reader *reader_open_rows(const input_file *file, const picture_shape *shape,
                                 remarks *notes) {
    picture_reader *reader = new_reader((picture_reader){
        .file = file, .notes = notes, .start = start_rows_reader, .shape = *shape});
    if (reader && start_again(reader))
        return reader;
    reader_close(reader);
    return NULL;
}

/* A picture that is read bit by bit may be huge, so what has been read of its file is let go. */
bool reader_read(picture_reader *reader, uint32_t y, void *rows, uint32_t count) {
    if (y == 0 && reader->next_row &&
        !(start_again(reader) && (!reader->mask || start_again(reader->mask))))
        return false;
    if (y != reader->next_row || count > reader->shape.height - y)
        return refuse(reader->notes, "its rows from %u on are not the next ones", y);
    const picture_shape shape = reader_given_shape(reader);
    const size_t row_bytes = shape_row_bytes(&shape);
    const bool is_whole = count == shape.height;
    const uint32_t step = is_whole ? count : (uint32_t)(RESIDENT_BYTES / row_bytes) + 1;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        taken = count - done < step ? count - done : step;
        if (!(reader->mask ? read_masked : read_stored)(reader, (uint8_t *)rows + done * row_bytes,
                                                        taken))
            return false;
        reader->resident_bytes += is_whole ? 0 : taken * row_bytes;
        if (reader->resident_bytes >= RESIDENT_BYTES) {
            input_evict(reader->file);
            reader->resident_bytes = 0;
        }
    }
    return true;
}

void reader_close(picture_reader *reader) {
    if (!reader)
        return;
    reader_close(reader->mask);
    stop_format(reader);
    input_close(&reader->mask_file);
    free(reader->unmasked_row);
    free(reader->missing_samples);
    free(reader);
}

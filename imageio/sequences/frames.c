#include "imageio/sequences/frames.h"
#include "imageio/drivers.h"
#include "imageio/jpeg2000/boxes.h"

#include <ctype.h>

enum { MOST_HEADER_BYTES = 4096, MOST_FILM_COMPONENTS = 3 };

static const char *kind_of(const picture_shape *shape) {
    return shape->is_float ? "floating-point" : shape->is_signed ? "signed" : "unsigned";
}

bool check_frame_is_like(const picture_shape *own, const picture_shape *first, remarks *notes) {
    if (own->width != first->width || own->height != first->height ||
        own->components != first->components)
        return refuse(notes, "it is %ux%u with %u components, but the first frame is %ux%u with %u",
                      own->width, own->height, own->components, first->width, first->height,
                      first->components);
    return !first->bits ||
           (own->bits == first->bits && own->is_signed == first->is_signed &&
            own->is_float == first->is_float) ||
           refuse(notes, "it has %u %s bits, but the first frame has %u %s bits", own->bits,
                  kind_of(own), first->bits, kind_of(first));
}

static frame_form form_of(const description *described) {
    return (frame_form){described->channels ? description_shape(described) : (picture_shape){0},
                        described->is_subsampled};
}

static frame_form form_in_header(const char *path, const read_options *options) {
    remarks ignored = {0};
    coded_file coded = {0};
    description described = {0};
    if (!input_open(path, options->max_bytes, &coded.file, &ignored))
        return (frame_form){0};
    if (coded_open(&coded, NULL, &ignored))
        (void)coded_describe(&coded, &GPUJ2K_INIT(gpuj2k_view), options, &described, NULL,
                             &ignored);
    else
        reader_close(reader_open(&coded.file, options, &described, &(remarks){0}));
    const frame_form form = form_of(&described);
    description_free(&described);
    coded_close(&coded);
    return form;
}

/* Only the samples show whether a picture is coded at the depth that its header claims. */
frame_form peek_at_frame(const char *path, const read_options *options, bool is_cinema,
                         uint32_t most_bits) {
    frame_form form;
    picture loaded;
    if (!is_cinema && picture_load(path, options, &loaded, &(remarks){0})) {
        form = form_of(&loaded.described);
        picture_free(&loaded);
    } else {
        form = form_in_header(path, options);
    }
    if (is_cinema)
        form.shape = (picture_shape){form.shape.width, form.shape.height,
                                     .components = MOST_FILM_COMPONENTS};
    if (form.shape.components > MOST_FILM_COMPONENTS) /* as CMYK has before --srgb */
        form.shape.components = MOST_FILM_COMPONENTS;
    if (most_bits && form.shape.bits > most_bits)
        form.shape.bits = most_bits;
    return form;
}

bool check_film_frame(const description *planned, const frame_form *first, remarks *notes) {
    const frame_form own = form_of(planned);
    return !first->shape.width ||
           (check_frame_is_like(&own.shape, &first->shape, notes) &&
            (own.is_subsampled == first->is_subsampled ||
             refuse(notes, "its colours are %ssubsampled, unlike the first frame's",
                    own.is_subsampled ? "" : "not ")));
}

static bool refuse_end(const frame_stream *frames, remarks *notes) {
    return ferror(frames->stream) ? refuse(notes, "cannot be read: %m")
                                  : refuse(notes, "the stream ends within this frame");
}

/* A byte at a time, since nothing says how long a header is. It ends with one blank. */
static bool read_header(frame_stream *frames, input_file *header, uint64_t *sample_bytes,
                        remarks *notes) {
    uint8_t *text = (uint8_t *)header->data;
    picture_shape shape = {0};
    bool is_in_comment = false;
    for (int next; !shape.bits && header->size < MOST_HEADER_BYTES;) {
        if ((next = getc_unlocked(frames->stream)) == EOF)
            return (!header->size && !ferror(frames->stream)) || refuse_end(frames, notes);
        text[header->size] = (uint8_t)next;
        header->size += header->size || !isspace(next);
        is_in_comment = next == '#' || (is_in_comment && next != '\n' && next != '\r');
        if (header->size >= 3 && !(pnm_recognise(header) && text[1] >= '5'))
            break;
        if (header->size >= 3 && isspace(next) && !is_in_comment)
            shape = pnm_shape_of_header(header);
    }
    if (!shape.bits)
        return refuse(
            notes,
            "it has no header of a binary PGM, PPM or PAM frame; raw frames need --raw WxHxC:u8");
    frames->first = frames->first.bits ? frames->first : shape;
    *sample_bytes = shape_bytes(&shape);
    return check_shape(&shape, notes) && check_frame_is_like(&shape, &frames->first, notes);
}

bool frame_stream_read(frame_stream *frames, recycler *buffers, input_file *next, remarks *notes) {
    const char *layout = frames->options.raw_layout;
    uint8_t text[MOST_HEADER_BYTES];
    input_file header = {.data = text};
    uint64_t size = layout ? raw_layout_bytes(layout) : 0;
    *next = (input_file){0};
    if (!layout && !read_header(frames, &header, &size, notes))
        return false;
    if (!size)
        return true;
    uint8_t *data = may_hold("its samples", size, frames->options.max_bytes, notes)
                        ? recycler_take(buffers, header.size + size, notes)
                        : NULL;
    if (!data)
        return false;
    const size_t got = fread(mempcpy(data, text, header.size), 1, size, frames->stream);
    if (got == size) {
        *next = (input_file){data, header.size + size, .storage = INPUT_RECYCLED};
        return true;
    }
    recycler_give_back(data);
    return (!got && layout && !ferror(frames->stream)) || refuse_end(frames, notes);
}

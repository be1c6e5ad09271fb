/* Clients' callbacks differ in what they can bear. Pillow's cannot seek when reading, and its skip
 * gives a position in place of a count, so the skip callback is never used. OpenSlide 3.4 fails
 * unless it is asked once, for exactly its buffer's size. GDAL's file may be remote, so little is
 * read beyond what is needed. */
#include "openjp2/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Enough for a small tile and the next one's header. */
    LARGEST_REFILL = 16 << 10,
    /* The header of a box or a segment is looked at before it is read, and should need no seek. */
    LOOK_BACK = 16,
    /* Pillow copies each piece into a Python object, which should stay in the cache. */
    LARGEST_PIECE = 1 << 20,
    /* A length in a file is believed only as far as this, or as bytes have really come. */
    FIRST_APPEND = 64 << 20
};

stream *stream_of(opj_stream_t *handle, bool is_input) {
    stream *self = (stream *)handle;
    return self && self->is_input == is_input && (is_input ? !!self->read : !!self->write) ? self
                                                                                           : NULL;
}

bool stream_seek(stream *self, uint64_t offset) {
    if (!self->seek || !self->seek((OPJ_OFF_T)offset, self->user))
        return false;
    self->position = offset;
    self->window.size = 0;
    return true;
}

static size_t call_read(stream *from, void *to, size_t size) {
    const size_t count = from->read(to, size, from->user);
    from->position += count <= size ? count : 0;
    return count <= size ? count : 0;
}

static bool keeps_everything(const stream *from) { return !from->seek && !from->is_read_once; }

static bool refill(stream *from, size_t wanted) {
    const size_t size = from->position ? SMALLER(from->buffer_size, LARGER(wanted, LARGEST_REFILL))
                                       : from->buffer_size;
    byte_buffer *window = &from->window;
    if (!keeps_everything(from) && window->size > LOOK_BACK) {
        memmove(window->data, window->data + window->size - LOOK_BACK, LOOK_BACK);
        window->size = LOOK_BACK;
    }
    uint8_t *room = buffer_reserve(window, size);
    const size_t count = room ? call_read(from, room, size) : 0;
    window->size += count;
    return count;
}

/* Reads at least a byte, unless the data has ended. */
static size_t read_some(stream *from, uint64_t offset, uint8_t *to, size_t size) {
    const bool is_behind = offset < from->position - from->window.size;
    const bool is_far = offset > from->position + SMALLER(from->buffer_size, LARGEST_REFILL);
    if ((is_behind || (is_far && from->seek)) && !stream_seek(from, offset))
        return 0;
    if (offset && offset == from->position && size >= SMALLER(from->buffer_size, LARGEST_REFILL) &&
        !keeps_everything(from)) {
        from->window.size = 0;
        return call_read(from, to, SMALLER(size, LARGEST_PIECE));
    }
    while (offset >= from->position)
        if (!refill(from, offset - from->position + size))
            return 0;
    const size_t held = from->position - offset;
    memcpy(to, from->window.data + from->window.size - held, SMALLER(size, held));
    return SMALLER(size, held);
}

static uint64_t within_length(const stream *from, uint64_t offset, uint64_t size) {
    const uint64_t end = from->length ? from->length : INT64_MAX;
    return offset < end ? SMALLER(size, end - offset) : 0;
}

size_t stream_read(stream *from, uint64_t offset, void *to, size_t size) {
    size = within_length(from, offset, size);
    size_t done = 0;
    for (size_t count = 1; count && done < size; done += count)
        count = read_some(from, offset + done, (uint8_t *)to + done, size - done);
    return done;
}

uint64_t stream_append(stream *from, uint64_t offset, uint64_t size, byte_buffer *to) {
    size = within_length(from, offset, size);
    uint64_t done = 0;
    for (size_t step = 0, count = 0; count == step && done < size; done += count) {
        step = SMALLER(size - done, LARGER(done, FIRST_APPEND));
        uint8_t *room = buffer_reserve(to, step);
        count = room ? stream_read(from, offset + done, room, step) : 0;
        to->size += count;
    }
    return done;
}

bool stream_write(stream *to, const void *bytes, size_t size) {
    for (size_t done = 0, count; done < size; done += count, to->position += count) {
        const size_t piece = SMALLER(size - done, LARGEST_PIECE);
        count = to->write((uint8_t *)bytes + done, piece, to->user);
        if (!count || count > piece)
            return false;
    }
    return true;
}

/* ---- The interface --------------------------------------------------------------------------- */

opj_stream_t *opj_stream_create(OPJ_SIZE_T p_buffer_size, OPJ_BOOL p_is_input) {
    stream *self = p_buffer_size <= INT64_MAX ? malloc(sizeof *self) : NULL;
    if (self)
        *self = (stream){.is_input = p_is_input, .buffer_size = LARGER(p_buffer_size, 1)};
    return (opj_stream_t *)self;
}

opj_stream_t *opj_stream_default_create(OPJ_BOOL p_is_input) {
    return opj_stream_create(OPJ_J2K_STREAM_CHUNK_SIZE, p_is_input);
}

void opj_stream_destroy(opj_stream_t *p_stream) {
    stream *self = (stream *)p_stream;
    if (!self)
        return;
    if (self->free_user)
        self->free_user(self->user);
    buffer_free(&self->window);
    free(self);
}

void opj_stream_set_read_function(opj_stream_t *p_stream, opj_stream_read_fn p_function) {
    if (p_stream)
        ((stream *)p_stream)->read = p_function;
}

void opj_stream_set_write_function(opj_stream_t *p_stream, opj_stream_write_fn p_function) {
    if (p_stream)
        ((stream *)p_stream)->write = p_function;
}

void opj_stream_set_skip_function(opj_stream_t *p_stream, opj_stream_skip_fn p_function) {
    (void)p_stream, (void)p_function;
}

void opj_stream_set_seek_function(opj_stream_t *p_stream, opj_stream_seek_fn p_function) {
    if (p_stream)
        ((stream *)p_stream)->seek = p_function;
}

void opj_stream_set_user_data(opj_stream_t *p_stream, void *p_data,
                              opj_stream_free_user_data_fn p_function) {
    if (!p_stream)
        return;
    ((stream *)p_stream)->user = p_data;
    ((stream *)p_stream)->free_user = p_function;
}

void opj_stream_set_user_data_length(opj_stream_t *p_stream, OPJ_UINT64 data_length) {
    if (p_stream)
        ((stream *)p_stream)->length = data_length;
}

/* ---- Files. They have no buffer of their own, so that a full disk fails the call that meets it.
 */

static int descriptor_of(void *user) { return (int)(intptr_t)user; }

static OPJ_SIZE_T read_file(void *to, OPJ_SIZE_T size, void *user) {
    return (OPJ_SIZE_T)TEMP_FAILURE_RETRY(read(descriptor_of(user), to, size));
}

static OPJ_SIZE_T write_file(void *from, OPJ_SIZE_T size, void *user) {
    return (OPJ_SIZE_T)TEMP_FAILURE_RETRY(write(descriptor_of(user), from, size));
}

static OPJ_BOOL seek_file(OPJ_OFF_T offset, void *user) {
    return lseek(descriptor_of(user), offset, SEEK_SET) >= 0;
}

static void close_file(void *user) { (void)close(descriptor_of(user)); }

opj_stream_t *opj_stream_create_file_stream(const char *fname, OPJ_SIZE_T p_buffer_size,
                                            OPJ_BOOL p_is_read_stream) {
    const int mode = p_is_read_stream ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
    const int file = fname ? open(fname, mode | O_CLOEXEC, DEFFILEMODE) : -1;
    if (file < 0)
        return NULL;
    stream *self = (stream *)opj_stream_create(p_buffer_size, p_is_read_stream);
    if (!self) {
        (void)close(file);
        return NULL;
    }
    struct stat facts;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode)) {
        self->seek = seek_file;
        self->length = (uint64_t)facts.st_size;
    }
    self->read = read_file;
    self->write = write_file;
    self->user = (void *)(intptr_t)file;
    self->free_user = close_file;
    return (opj_stream_t *)self;
}

opj_stream_t *opj_stream_create_default_file_stream(const char *fname, OPJ_BOOL p_is_read_stream) {
    return opj_stream_create_file_stream(fname, OPJ_J2K_STREAM_CHUNK_SIZE, p_is_read_stream);
}

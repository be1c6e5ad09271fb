#include "tests/openjp2/client.h"

#include <stdlib.h>
#include <string.h>

void insist(bool holds, const char *claim) {
    if (holds)
        return;
    fprintf(stderr, "It is not true that %s\n", claim);
    abort();
}

static memory_file *file_of(void *user) {
    memory_file *file = user;
    insist(pthread_equal(file->caller, pthread_self()), "callbacks run on the calling thread");
    return file;
}

/* How many of the bytes may be moved now, if the data ends there. */
static size_t movable(const memory_file *file, size_t size, size_t end) {
    enum { TRICKLE = 7 };
    const size_t left = file->position < end ? end - file->position : 0;
    const size_t most = file->kind == STREAM_TRICKLES && left > TRICKLE ? TRICKLE : left;
    return size < most ? size : most;
}

static OPJ_SIZE_T advance(memory_file *file, size_t count) {
    file->position += count;
    file->moved_bytes += count;
    return count ? count : (OPJ_SIZE_T)-1;
}

static OPJ_SIZE_T read_memory(void *to, OPJ_SIZE_T size, void *user) {
    memory_file *file = file_of(user);
    const size_t count =
        file->kind == STREAM_ONCE && size != file->size ? 0 : movable(file, size, file->size);
    if (count)
        memcpy(to, file->data + file->position, count);
    return advance(file, count);
}

static OPJ_SIZE_T write_memory(void *from, OPJ_SIZE_T size, void *user) {
    memory_file *file = file_of(user);
    const size_t count = movable(file, size, file->capacity);
    if (count)
        memcpy(file->data + file->position, from, count);
    if (file->size < file->position + count)
        file->size = file->position + count;
    return advance(file, count);
}

static OPJ_OFF_T skip_memory(OPJ_OFF_T count, void *user) {
    file_of(user)->position += (size_t)count;
    return count;
}

static OPJ_BOOL seek_memory(OPJ_OFF_T offset, void *user) {
    file_of(user)->position = (size_t)offset;
    return OPJ_TRUE;
}

opj_stream_t *memory_stream(memory_file *file, stream_kind kind, bool is_input) {
    file->kind = kind;
    file->caller = pthread_self();
    file->position = 0;
    file->size = is_input ? file->size : 0;
    opj_stream_t *stream = opj_stream_create(kind == STREAM_ONCE ? file->size : 1024, is_input);
    opj_stream_set_user_data(stream, file, NULL);
    opj_stream_set_read_function(stream, read_memory);
    opj_stream_set_write_function(stream, write_memory);
    if (kind <= STREAM_FORWARD)
        opj_stream_set_skip_function(stream, skip_memory);
    if (kind == STREAM_SEEKS)
        opj_stream_set_seek_function(stream, seek_memory);
    if (is_input && kind != STREAM_TRICKLES)
        opj_stream_set_user_data_length(stream, kind == STREAM_FORWARD ? UINT32_MAX : file->size);
    return stream;
}

stream_kind stream_kind_named(const char *name) {
    static const char *const names[STREAM_KINDS] = {"seeks", "forward", "once", "trickles"};
    stream_kind kind = STREAM_SEEKS;
    while (kind + 1 < STREAM_KINDS && strcmp(name, names[kind]) != 0)
        kind++;
    insist(!strcmp(name, names[kind]), "the kind of stream is known");
    return kind;
}

const char *value_of(const char *word, const char *name) {
    const size_t length = strlen(name);
    return !strncmp(word, name, length) && word[length] == '=' ? word + length + 1 : NULL;
}

uint32_t read_numbers(const char *text, int32_t *numbers, uint32_t most) {
    uint32_t count = 0;
    for (char *end; *text && count < most; text = end + (*end != '\0'))
        numbers[count++] = (int32_t)strtol(text, &end, 0);
    return count;
}

static void print_message(const char *message, void *kind) {
    fprintf(stderr, "%s: %s", (const char *)kind, message);
}

void print_messages(opj_codec_t *codec) {
    opj_set_error_handler(codec, print_message, "error");
    opj_set_warning_handler(codec, print_message, "warning");
    opj_set_info_handler(codec, print_message, "info");
}

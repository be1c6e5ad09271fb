#include "imageio/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

enum { LARGE_FILE_BYTES = 64 << 20 };
/* Copying this much takes less time than a mapping does, whose removal interrupts every core. */
enum { SMALL_FILE_BYTES = 1 << 20 };

/* Holds what is read or inflated: in memory at first, and from some size on in a scratch file. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    uint64_t max_capacity, spilled_bytes;
    int spill; /* or 0 */
} growing_buffer;

static growing_buffer start_buffer(uint64_t max_bytes) {
    return (growing_buffer){.max_capacity = max_bytes && max_bytes / 8 < LARGE_FILE_BYTES
                                                ? max_bytes / 8
                                                : LARGE_FILE_BYTES};
}

static bool spill(growing_buffer *buffer, remarks *notes) {
    if (!buffer->spill)
        buffer->spill = open_scratch_file();
    if (buffer->spill < 0 || !write_all(buffer->spill, -1, buffer->data, buffer->size))
        return refuse_scratch(notes);
    buffer->spilled_bytes += buffer->size;
    buffer->size = 0;
    return true;
}

static bool make_room(growing_buffer *buffer, remarks *notes) {
    if (buffer->size < buffer->capacity)
        return true;
    if (buffer->capacity && buffer->capacity >= buffer->max_capacity)
        return spill(buffer, notes);
    const size_t capacity = buffer->capacity ? buffer->capacity * 2 : (size_t)1 << 16;
    uint8_t *larger = realloc(buffer->data, capacity);
    if (!larger)
        return refuse_memory(notes);
    buffer->data = larger;
    buffer->capacity = capacity;
    return true;
}

static bool finish_buffer(growing_buffer *buffer, bool worked, input_file *file, remarks *notes) {
    *file = (input_file){.data = buffer->data, .size = buffer->size, .storage = INPUT_ALLOCATED};
    if (!buffer->spill)
        return worked;
    worked = worked && spill(buffer, notes);
    input_close(file);
    worked = worked && input_map(buffer->spill, file, notes);
    if (buffer->spill > 0)
        (void)close(buffer->spill);
    return worked;
}

static bool read_to_end(int descriptor, uint64_t max_bytes, input_file *file, remarks *notes) {
    growing_buffer buffer = start_buffer(max_bytes);
    ssize_t count = -1;
    while (count != 0 && make_room(&buffer, notes)) {
        count = read(descriptor, buffer.data + buffer.size, buffer.capacity - buffer.size);
        if (count < 0 && errno != EINTR) {
            note_error(notes, "cannot be read: %m");
            break;
        }
        buffer.size += count > 0 ? (size_t)count : 0;
    }
    return finish_buffer(&buffer, count == 0, file, notes);
}

static bool starts_gzip(const uint8_t *data, size_t size) {
    return size >= 18 && !memcmp(data, "\x1F\x8B\x08", 3) && data[3] < 0x20;
}

static uInt at_most_uint(size_t size) { return size < UINT_MAX ? (uInt)size : UINT_MAX; }

static bool inflate_members(z_stream *stream, const uint8_t *end, growing_buffer *buffer,
                            uint64_t limit, remarks *notes) {
    while (make_room(buffer, notes)) {
        stream->avail_in = at_most_uint((size_t)(end - stream->next_in));
        stream->next_out = buffer->data + buffer->size;
        stream->avail_out = at_most_uint(buffer->capacity - buffer->size);
        const int status = inflate(stream, Z_NO_FLUSH);
        buffer->size = (size_t)(stream->next_out - buffer->data);
        if (limit && buffer->spilled_bytes + buffer->size > limit) {
            notes->over_memory_limit = true;
            return refuse(notes, "it inflates to more than %ju bytes", (uintmax_t)limit);
        }
        if (status == Z_STREAM_END) {
            if (!starts_gzip(stream->next_in, (size_t)(end - stream->next_in)))
                return true;
            (void)inflateReset(stream);
        } else if (status == Z_BUF_ERROR) {
            return refuse(notes, "the gzip data is truncated");
        } else if (status != Z_OK) {
            return refuse(notes, "bad gzip data: %s", stream->msg ? stream->msg : zError(status));
        }
    }
    return false;
}

static bool undo_gzip(input_file *file, uint64_t limit, remarks *notes) {
    z_stream stream = {.next_in = file->data};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        return refuse_memory(notes);
    growing_buffer buffer = start_buffer(limit);
    const bool worked = inflate_members(&stream, file->data + file->size, &buffer, limit, notes);
    (void)inflateEnd(&stream);
    input_close(file);
    return finish_buffer(&buffer, worked, file, notes);
}

/* 0 for anything but a regular file. */
static size_t regular_size(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
}

static bool read_all_at(int descriptor, uint64_t offset, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pread(descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool try_to_map(int descriptor, size_t size, input_file *file) {
    const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return false;
    const int copy =
        size > LARGE_FILE_BYTES ? fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : 0;
    *file = (input_file){data, size, INPUT_MAPPED, copy > 0 ? copy : 0};
    return true;
}

/* A file that goes to a GPU is copied to pinned memory in any case. */
static bool try_to_read(int descriptor, size_t size, recycler *buffers, bool is_all_wanted,
                        input_file *file) {
    const bool is_for_gpu = is_all_wanted && recycler_is_pinning(buffers);
    uint8_t *data = size <= (is_for_gpu ? LARGE_FILE_BYTES : SMALL_FILE_BYTES)
                        ? recycler_try(buffers, size)
                        : NULL;
    if (data && read_all_at(descriptor, 0, data, size)) {
        *file = (input_file){.data = data, .size = size, .storage = INPUT_RECYCLED};
        return true;
    }
    recycler_give_back(data);
    return false;
}

bool input_map(int descriptor, input_file *file, remarks *notes) {
    return try_to_map(descriptor, regular_size(descriptor), file) ||
           refuse(notes, "cannot be mapped into memory: %m");
}

bool input_open(const char *path, uint64_t max_bytes, input_file *file, remarks *notes) {
    return input_open_among_many(path, max_bytes, NULL, false, file, notes);
}

bool input_open_among_many(const char *path, uint64_t max_bytes, recycler *buffers,
                           bool is_all_wanted, input_file *file, remarks *notes) {
    *file = (input_file){0};
    const bool is_standard = path_is_standard(path);
    const int descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return refuse(notes, "cannot be opened: %m");
    const size_t size = lseek(descriptor, 0, SEEK_CUR) == 0 ? regular_size(descriptor) : 0;
    bool worked = (size && (try_to_read(descriptor, size, buffers, is_all_wanted, file) ||
                            try_to_map(descriptor, size, file))) ||
                  read_to_end(descriptor, max_bytes, file, notes);
    if (!is_standard)
        (void)close(descriptor);
    if (worked && starts_gzip(file->data, file->size))
        worked = undo_gzip(file, max_bytes, notes);
    if (!worked)
        input_close(file);
    return worked;
}

bool input_read_at(const input_file *file, uint64_t offset, void *to, size_t size) {
    return read_all_at(file->descriptor, offset, to, size);
}

static bool advise(const input_file *file, int advice) {
    return file->storage != INPUT_MAPPED || madvise((void *)file->data, file->size, advice) == 0;
}

bool input_prefetch(const input_file *file, remarks *notes) {
#ifdef MADV_POPULATE_READ
    const int advice = MADV_POPULATE_READ;
#else
    const int advice = MADV_WILLNEED;
#endif
    return advise(file, advice) || errno != EFAULT ||
           refuse(notes, "cannot be read: the disk failed, or the file was cut meanwhile");
}

void input_evict(const input_file *file) { (void)advise(file, MADV_DONTNEED); }

void input_close(input_file *file) {
    if (file->descriptor)
        (void)close(file->descriptor);
    if (file->storage == INPUT_MAPPED)
        (void)munmap((void *)file->data, file->size);
    else if (file->storage == INPUT_ALLOCATED)
        free((void *)file->data);
    else if (file->storage == INPUT_RECYCLED)
        recycler_give_back((void *)file->data);
    *file = (input_file){0};
}

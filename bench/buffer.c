#include "bench/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "bench/gpu.h"
#include "kit/basics.h"

enum { PIECE_BYTES = 16 << 20 };

uint8_t *buffer_reserve(buffer *memory, memory_kind kind, size_t size) {
    if (size > memory->capacity || kind != memory->kind) {
        buffer_free(memory);
        *memory =
            (buffer){kind == PAGEABLE ? reallocate(NULL, size) : gpu_allocate(size, kind == PINNED),
                     size, kind};
    }
    return memory->data;
}

void buffer_free(buffer *memory) {
    if (memory->kind == PAGEABLE)
        free(memory->data);
    else
        gpu_free(memory->data, memory->kind == PINNED);
    *memory = (buffer){0};
}

static void clear_piece(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const byte_array *whole = context;
    const size_t left = whole->size - index * PIECE_BYTES;
    memset(whole->data + index * PIECE_BYTES, 0, left < PIECE_BYTES ? left : PIECE_BYTES);
}

void clear_memory(memory_kind kind, void *data, size_t size) {
    if (kind == DEVICE)
        gpu_clear(data, size);
    else
        run_in_parallel((size + PIECE_BYTES - 1) / PIECE_BYTES, clear_piece,
                        &(byte_array){data, size});
}

void copy_memory(memory_kind kind, void *to, const void *from, size_t size) {
    if (kind == DEVICE)
        gpu_copy(to, from, size);
    else
        memcpy(to, from, size);
}

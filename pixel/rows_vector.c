/* The functions of pixel/rows.h, a vector of pixels at a time.
 *
 * Callers' layouts vary, but a loop is fast only if the compiler knows the layout. So there is
 * one loop, move_run, which is inlined for each loop_shape: one or three components, integers or
 * floats, and samples that are packed bytes, packed 16-bit words or anything else. Inside it,
 * each component is one vector of 32-bit words. Packed triples are loaded as three vectors and
 * shuffled apart.
 *
 * No loop has a scalar tail. The last vector of a run overlaps the one before, and a run shorter
 * than a vector goes to the plain version. */
#include "pixel/rows.h"
#include "pixel/vectors.h"

typedef struct { /* constants in each copy of a loop */
    uint32_t components;
    uint32_t packed_size; /* of a sample, if the port is packed; 0: any strides and types */
    bool is_float;
} loop_shape;

typedef struct { /* a local copy of a run, which stores to samples cannot alias */
    pixel_channel channels[3];
    sample_depth depths[3];
    void *rows[3];
    uint32_t count, element, row_element;
} run_state;

SHARED_INLINE run_state begin_run(const pixel_run *run, loop_shape shape) {
    run_state state = {
        .count = run->count, .element = run->element, .row_element = run->row_element};
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++) {
        const pixel_channel *channel = &run->port->channels[shape.packed_size ? 0 : c];
        state.channels[c] = *channel;
        state.channels[c].data = channel->data ? sample_address(channel, run->x, run->y) : NULL;
        state.depths[c] = depth_of(channel);
        state.rows[c] = run->rows[c];
    }
    if (shape.is_float)
        state.element = state.row_element = ELEMENT_FLOAT;
    return state;
}

SHARED_INLINE word_vector extend_if_signed(word_vector items, uint32_t size, uint32_t type) {
    return type == GPUJ2K_S8 || type == GPUJ2K_S16 ? extend_sign(items, size) : items;
}

#define STRIDED_SAMPLE(type, slot) read_sample(at + (slot)*stride, type)

SHARED_INLINE word_vector read_channel(const pixel_channel *channel, uint32_t x) {
    const uint32_t size = bytes_of_sample(channel->type);
    const int64_t stride = channel->x_stride;
    const uint8_t *at = sample_address(channel, x, 0);
    const word_vector items = stride == size ? load_items(at, size)
                              : size == 1    ? (word_vector){EACH_SLOT(STRIDED_SAMPLE, GPUJ2K_U8)}
                              : size == 2    ? (word_vector){EACH_SLOT(STRIDED_SAMPLE, GPUJ2K_U16)}
                                             : (word_vector){EACH_SLOT(STRIDED_SAMPLE, GPUJ2K_U32)};
    return extend_if_signed(items, size, channel->type);
}

SHARED_INLINE void scatter(uint8_t *at, int64_t stride, uint32_t type, word_vector items) {
    UNROLL
    for (uint32_t slot = 0; slot < VECTOR_SLOTS; slot++)
        write_sample(at + slot * stride, type, (int32_t)items[slot]);
}

SHARED_INLINE void write_channel(const pixel_channel *channel, uint32_t x, word_vector items) {
    const uint32_t size = bytes_of_sample(channel->type);
    uint8_t *at = sample_address(channel, x, 0);
    if (channel->type == GPUJ2K_F32)
        items = (word_vector) __builtin_convertvector((int_vector)items, float_vector);
    if (channel->x_stride == size)
        store_items(at, size, items);
    else if (size == 1)
        scatter(at, channel->x_stride, GPUJ2K_U8, items);
    else if (size == 2)
        scatter(at, channel->x_stride, GPUJ2K_U16, items);
    else
        scatter(at, channel->x_stride, GPUJ2K_U32, items);
}

SHARED_INLINE uint8_t *packed_vector(const run_state *run, loop_shape shape, uint32_t x,
                                     uint32_t index) {
    return run->channels->data +
           ((size_t)x * shape.components + index * VECTOR_SLOTS) * shape.packed_size;
}

SHARED_INLINE void read_pixels(const run_state *run, loop_shape shape, uint32_t x,
                               word_vector pixels[3]) {
    const uint32_t size = shape.packed_size;
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++)
        pixels[c] = size ? extend_if_signed(load_items(packed_vector(run, shape, x, c), size), size,
                                            run->channels->type)
                         : read_channel(&run->channels[c], x);
    if (size && shape.components == 3)
        split_triples(pixels);
}

SHARED_INLINE void write_pixels(const run_state *run, loop_shape shape, uint32_t x,
                                word_vector pixels[3]) {
    if (shape.packed_size && shape.components == 3)
        merge_triples(pixels);
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++) {
        if (shape.packed_size)
            store_items(packed_vector(run, shape, x, c), shape.packed_size, pixels[c]);
        else if (run->channels[c].data)
            write_channel(&run->channels[c], x, pixels[c]);
    }
}

SHARED_INLINE void colour_vectors_forward(word_vector pixels[3], bool is_float) {
    const word_vector red = pixels[0], green = pixels[1], blue = pixels[2];
    const float_vector r = (float_vector)red, g = (float_vector)green, b = (float_vector)blue;
    pixels[0] =
        is_float ? (word_vector)ICT_LUMA(r, g, b) : shift_vector_down(red + 2 * green + blue, 2);
    pixels[1] = is_float ? (word_vector)ICT_CB(r, g, b) : blue - green;
    pixels[2] = is_float ? (word_vector)ICT_CR(r, g, b) : red - green;
}

SHARED_INLINE void colour_vectors_inverse(word_vector pixels[3], bool is_float) {
    const word_vector luma = pixels[0], blue = pixels[1], red = pixels[2];
    const float_vector y = (float_vector)luma, cb = (float_vector)blue, cr = (float_vector)red;
    const word_vector green = luma - shift_vector_down(blue + red, 2);
    pixels[0] = is_float ? (word_vector)ICT_RED(y, cb, cr) : red + green;
    pixels[1] = is_float ? (word_vector)ICT_GREEN(y, cb, cr) : green;
    pixels[2] = is_float ? (word_vector)ICT_BLUE(y, cb, cr) : blue + green;
}

/* Returns sample_excess, slot by slot. */
SHARED_INLINE word_vector load_vector(const run_state *run, loop_shape shape, uint32_t x) {
    word_vector pixels[3], excess = {0};
    read_pixels(run, shape, x, pixels);
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++) {
        const uint32_t half = (uint32_t)run->depths[c].half;
        pixels[c] -= (uint32_t)run->depths[c].shift;
        excess |= (pixels[c] + half) & (0 - 2 * half);
        if (shape.is_float)
            pixels[c] = (word_vector) __builtin_convertvector((int_vector)pixels[c], float_vector);
    }
    if (shape.components == 3)
        colour_vectors_forward(pixels, shape.is_float);
    const bool may_overflow = !shape.is_float && shape.packed_size != 1;
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++)
        store_elements(run->rows[c], x, run->row_element,
                       may_overflow ? narrow_vector(pixels[c], run->element) : pixels[c]);
    return excess;
}

SHARED_INLINE void store_vector(const run_state *run, loop_shape shape, uint32_t x) {
    word_vector pixels[3];
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++)
        pixels[c] = narrow_vector(load_elements(run->rows[c], x, run->row_element), run->element);
    if (shape.components == 3)
        colour_vectors_inverse(pixels, shape.is_float);
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++)
        pixels[c] = shape.is_float ? round_vector(pixels[c]) : pixels[c];
#ifdef NATIVE
    if (shape.components == 3 && shape.packed_size == 1) {
        store_byte_triples(packed_vector(run, shape, x, 0), pixels, run->depths[0]);
        return;
    }
#endif
    UNROLL
    for (uint32_t c = 0; c < shape.components; c++) {
        const sample_depth depth = run->depths[c];
        pixels[c] = clamp_vector(pixels[c], -depth.half, depth.half - 1) + (uint32_t)depth.shift;
    }
    write_pixels(run, shape, x, pixels);
}

SHARED_INLINE void move_run(const pixel_run *run, bool is_load, loop_shape shape) {
    const run_state state = begin_run(run, shape);
    word_vector excess = {0};
    for (uint64_t next = 0; next < state.count; next += VECTOR_SLOTS) {
        const uint32_t x = min_u32((uint32_t)next, state.count - VECTOR_SLOTS);
        if (is_load)
            excess |= load_vector(&state, shape, x);
        else
            store_vector(&state, shape, x);
    }
    for (uint32_t slot = 0; is_load && slot < VECTOR_SLOTS; slot++)
        report_excess(run->port->fault, excess[slot]);
}

SHARED_INLINE void choose_layout(const pixel_run *run, bool is_load, uint32_t components,
                                 bool is_float) {
    const uint32_t size =
        port_is_packed(run->port, components) ? bytes_of_sample(run->port->channels->type) : 0;
    if (size == 1)
        move_run(run, is_load, (loop_shape){components, 1, is_float});
    else if (size == 2)
        move_run(run, is_load, (loop_shape){components, 2, is_float});
    else
        move_run(run, is_load, (loop_shape){components, 0, is_float});
}

SHARED_INLINE void choose_loop(const pixel_run *run, bool is_load) {
    const bool is_float = run->element == ELEMENT_FLOAT;
    if (run->count < VECTOR_SLOTS)
        (is_load ? load_run_plain : store_run_plain)(run);
    else if (run->components == 3)
        is_float ? choose_layout(run, is_load, 3, true) : choose_layout(run, is_load, 3, false);
    else
        is_float ? choose_layout(run, is_load, 1, true) : choose_layout(run, is_load, 1, false);
}

void VECTOR_NAME(load_run)(const pixel_run *run) { choose_loop(run, true); }
void VECTOR_NAME(store_run)(const pixel_run *run) { choose_loop(run, false); }

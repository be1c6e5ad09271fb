#include "tests/support/scene.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdlib.h>

#include "kit/basics.h"
#include "pixel/convert.h"
#include "tests/support/queues.h"

/* Criterion sends a message for every assertion, so the many buffers are moved without any. */
void *scene_buffer(scene *in, const void *host, size_t size, size_t offset) {
    uint8_t *whole = queue_take(in->q, offset + size);
    uint8_t *copy = queue_take_transfer(in->q, offset + size);
    if (!whole || !copy || in->count == MAX_SCENE_BUFFERS)
        abort();
    memset(copy, 0x5A, offset);
    memcpy(copy + offset, host, size);
    if (offset + size) {
        in->q->ops->upload(in->q, &(transfer){copy, whole, offset + size, offset + size, 1});
        in->buffers[in->count].data = whole;
        in->buffers[in->count++].size = offset + size;
    }
    return whole + offset;
}

static uint32_t random_word(generator *random, uint32_t element, fill_kind fill) {
    const uint32_t bits = (uint32_t)random_bits(random);
    if (fill == FILL_MODEST)
        return element == ELEMENT_FLOAT ? float_bits((float)((int32_t)bits >> 21) / 8)
                                        : shift_down(bits, 24);
    const uint32_t top_exponent_bit = 1U << 30, next_exponent_bit = 1U << 29;
    const bool is_huge = element == ELEMENT_FLOAT && (bits & top_exponent_bit);
    return fill == FILL_WIDE && is_huge ? bits & ~next_exponent_bit : bits;
}

void *scene_elements(scene *in, uint64_t count, uint32_t element, fill_kind fill, bool is_aligned) {
    const size_t size = element_size(element);
    void *host = allocate_zeroed(1, count * size);
    for (uint64_t i = 0; i < count; i++)
        write_element(host, i, element, random_word(&in->random, element, fill));
    const size_t offset = is_aligned ? 0 : size * random_between(&in->random, 0, 4);
    void *elements = scene_buffer(in, host, count * size, offset);
    free(host);
    return elements;
}

static pixel_channel random_format(generator *random, port_request wanted) {
    static const uint8_t types[] = {GPUJ2K_U8, GPUJ2K_U8,  GPUJ2K_U16, GPUJ2K_S16,
                                    GPUJ2K_S8, GPUJ2K_S32, GPUJ2K_U32, GPUJ2K_F32};
    const uint8_t type = types[random_between(random, 0, wanted.is_usual ? 3 : 7 - wanted.is_read)];
    const bool is_signed =
        type != GPUJ2K_U8 && type != GPUJ2K_U16 && type != GPUJ2K_U32 && !random_one_in(random, 4);
    const uint32_t most = min_u32(8 * bytes_of_sample(type), 31);
    const uint32_t bits =
        random_one_in(random, type == GPUJ2K_U8 ? 8 : 2) ? random_between(random, 1, most) : most;
    return (pixel_channel){.type = type, .bits = (uint8_t)bits, .is_signed = is_signed};
}

static void fill_samples(generator *random, const pixel_channel *channel, port_request wanted) {
    const sample_depth depth = depth_of(channel);
    for (uint32_t y = 0; y < wanted.height; y++)
        for (uint32_t x = 0; x < wanted.width; x++) {
            const uint32_t step = (uint32_t)(random_bits(random) >> (64 - channel->bits));
            write_sample(sample_address(channel, x, y), channel->type,
                         (int32_t)step - depth.half + depth.shift);
        }
    /* In the middle, which even a job with a margin needs. */
    if (random_one_in(random, 4))
        write_sample(sample_address(channel, wanted.width / 2, wanted.height / 2), channel->type,
                     (int32_t)random_bits(random));
}

/* Lays channels of one format out side by side, in a buffer that ends with the last sample. */
static void add_channels(scene *in, port_request wanted, pixel_channel *channels, uint32_t count) {
    generator *random = &in->random;
    pixel_channel format = random_format(random, wanted);
    const int64_t size = bytes_of_sample(format.type);
    const bool is_packed = wanted.is_usual || random_one_in(random, 2);
    const int64_t gap = wanted.is_usual ? 16 * (int64_t)random_between(random, 0, 1)
                                        : size * random_between(random, 0, 3);
    format.x_stride = size * (count + (is_packed ? 0 : random_between(random, 1, 2)));
    format.y_stride = format.x_stride * wanted.width + gap;
    const size_t bytes = (size_t)(format.y_stride * (wanted.height - 1) +
                                  format.x_stride * (wanted.width - 1) + size * count);
    uint8_t *host = memset(allocate_zeroed(1, bytes), 0xC3, bytes);
    for (uint32_t c = 0; wanted.is_read && c < count; c++) {
        format.data = host + c * size;
        fill_samples(random, &format, wanted);
    }
    const size_t offset = wanted.is_usual ? 0 : (size_t)size * random_between(random, 0, 4);
    uint8_t *data = scene_buffer(in, host, bytes, offset);
    const bool is_reversed = !wanted.is_usual && random_one_in(random, 4);
    for (uint32_t c = 0; c < count; c++) {
        channels[c] = format;
        channels[c].data = data + (is_reversed ? count - 1 - c : c) * size;
    }
    free(host);
}

pixel_port scene_port(scene *in, port_request wanted) {
    const uint32_t no_fault = 0;
    pixel_port port = {.fault = scene_buffer(in, &no_fault, sizeof no_fault, 0)};
    const uint32_t together =
        wanted.is_usual || random_one_in(&in->random, 2) ? wanted.components : 1;
    for (uint32_t c = 0; c < wanted.components; c += together)
        add_channels(in, wanted, &port.channels[c], together);
    if (!wanted.is_read && !wanted.is_usual && random_one_in(&in->random, 5))
        port.channels[random_between(&in->random, 0, wanted.components - 1)].data = NULL;
    return port;
}

static scene *play(queue *q, scene_script *script, uint64_t seed) {
    scene *played = allocate_zeroed(1, sizeof *played);
    played->q = q;
    played->random.state = seed;
    script(played);
    for (size_t i = 0; i < played->count; i++)
        played->buffers[i].data = queue_fetch(q, played->buffers[i].data, played->buffers[i].size);
    cr_assert(queue_wait(q), "%s", q->fault.message);
    return played;
}

static void expect_like(const scene *expected, queue *q, scene_script *script, uint64_t seed) {
    scene *got = play(q, script, seed);
    size_t same = 0;
    while (same < got->count &&
           !memcmp(got->buffers[same].data, expected->buffers[same].data, got->buffers[same].size))
        same++;
    cr_assert(same > 0 && same == expected->count,
              "buffer %zu of %zu differs with seed %" PRIu64 ", back end %d and CPU level %d", same,
              expected->count, seed, q->backend, q->cpu_level);
    free(got);
    queue_reset(q, false);
}

static void expect_like_plain(queue **queues, size_t count, scene_script *script, uint64_t seeds) {
    queue *plain = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    for (uint64_t seed = 0; seed < seeds; seed++) {
        scene *expected = play(plain, script, seed);
        for (size_t i = 0; i < count; i++)
            expect_like(expected, queues[i], script, seed);
        free(expected);
        queue_reset(plain, false);
    }
    test_queue_destroy(plain);
    for (size_t i = 0; i < count; i++)
        test_queue_destroy(queues[i]);
}

void expect_cpu_like_plain(scene_script *script, uint64_t seeds) {
    queue *queues[] = {test_cpu_queue(GPUJ2K_CPU_BASELINE, 1), test_cpu_queue(GPUJ2K_CPU_AVX2, 3),
                       test_cpu_queue(GPUJ2K_CPU_AVX512, 1), test_cpu_queue(GPUJ2K_CPU_BEST, 16)};
    expect_like_plain(queues, COUNT_OF(queues), script, seeds);
}

void expect_cuda_like_plain(scene_script *script, uint64_t seeds) {
    queue *q = test_cuda_queue();
    expect_like_plain(&q, 1, script, seeds);
}

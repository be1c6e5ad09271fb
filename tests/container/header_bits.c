/* The window of bits against a reader that takes one bit at a time, as T.800 B.10.1 describes. */
#include <criterion/criterion.h>

#include "container/packets/header_bits.h"
#include "kit/random.h"

enum { MOST_BYTES = 3000 };

typedef struct {
    const uint8_t *bytes;
    uint64_t size, position;
    uint32_t byte, bits_left;
    bool ran_out;
} plain_reader;

static void load_plain_byte(plain_reader *in) {
    in->bits_left = in->byte == 0xFF ? 7 : 8;
    in->ran_out |= in->position == in->size;
    in->byte = in->ran_out ? 0 : in->bytes[in->position++];
}

static uint32_t plain_bits(plain_reader *in, uint32_t count) {
    uint32_t value = 0;
    while (count--) {
        if (!in->bits_left)
            load_plain_byte(in);
        value = value << 1 | (in->byte >> --in->bits_left & 1);
    }
    return value;
}

static uint32_t plain_run(plain_reader *in, bool bit, uint32_t most) {
    uint32_t length = 0;
    while (length < most && plain_bits(in, 1) == bit)
        length++;
    return length;
}

static int read_at(void *user, uint64_t offset, void *to, size_t size) {
    memcpy(to, (const uint8_t *)user + offset, size);
    return 0;
}

/* Long runs of FF and 00 test the stuffing and the ends of the window. */
static void fill_with_runs(generator *source, uint8_t *bytes, uint64_t size) {
    for (uint64_t i = 0, kind = 0; i < size; i++) {
        kind = random_between(source, 0, 3) ? kind : random_between(source, 0, 3);
        bytes[i] = (uint8_t)(kind == 0 ? 0xFF : kind == 1 ? 0 : random_between(source, 0, 255));
    }
}

static void read_both(generator *source, header_reader *in, plain_reader *plain, uint32_t fields) {
    cr_assert_eq(get_bit(in), plain_bits(plain, 1));
    for (uint32_t i = 0; i < fields; i++) {
        const uint32_t kind = random_between(source, 0, 2);
        const uint32_t count = random_between(source, 0, kind == 2 ? 32 : 70);
        if (random_between(source, 0, 3) == 0)
            header_top_up(in);
        const bool is_same = kind == 2 ? get_bits(in, count) == plain_bits(plain, count)
                                       : get_run(in, kind, count) == plain_run(plain, kind, count);
        if (!is_same || in->ran_out != plain->ran_out)
            cr_assert_fail("field %u differs", i);
    }
    header_finish_reading(in);
    if (plain->byte == 0xFF)
        load_plain_byte(plain);
}

Test(header_bits, are_those_of_a_plain_reader) {
    uint8_t bytes[MOST_BYTES];
    uint32_t whole = 0, cut = 0;
    for (uint64_t seed = 0; seed < 4000; seed++) {
        generator source = {seed};
        const uint32_t size = random_between(&source, 0, seed % 16 > 1 ? 24 : MOST_BYTES);
        fill_with_runs(&source, bytes, size);
        const gpuj2k_source file = {
            .data = seed % 2 ? bytes : NULL, .size = size, .user = bytes, .read_at = read_at};
        source_reader reader = {.source = &file};
        diagnosis why = {0};
        header_reader in = {.reader = &reader, .range = {0, size}, .why = &why};
        plain_reader plain = {.bytes = bytes, .size = size};
        read_both(&source, &in, &plain, random_between(&source, 0, size + 2));
        cr_assert_eq(in.ran_out, plain.ran_out, "seed %zu", (size_t)seed);
        cr_assert(in.ran_out || in.range.start == plain.position, "seed %zu", (size_t)seed);
        *(in.ran_out ? &cut : &whole) += 1;
        reader_close(&reader);
    }
    cr_assert(whole > 1000 && cut > 100);
}

/* Long runs of zeros and of ones test the packer's words and the stuffing. */
Test(header_bits, packing_is_like_putting_each_bit) {
    generator source = {1};
    for (uint32_t fields = 0; fields < 400; fields++) {
        field_writer packed = {0}, plain = {0};
        header_writer of_words = {.out = &packed}, of_bits = {.out = &plain};
        uint32_t words[PACKED_WORDS];
        bit_packer packer = {.writer = &of_words, .words = words};
        for (uint32_t i = 0; i < fields; i++) {
            const bool is_ones = random_between(&source, 0, 1);
            const uint32_t count = random_between(&source, 1, is_ones ? 32 : 100);
            if (is_ones)
                pack_bits(&packer, UINT32_MAX >> (32 - count), count);
            else
                pack_after_zeros(&packer, count - 1, i % 2);
            for (uint32_t bit = 1; bit <= count; bit++)
                put_bits(&of_bits, is_ones || (bit == count && i % 2), 1);
        }
        packer_finish(&packer);
        header_finish_writing(&of_bits);
        cr_assert_eq(of_words.bytes, plain.bytes.count);
        cr_assert_eq(packed.bytes.count, plain.bytes.count);
        cr_assert(!fields || !memcmp(packed.bytes.items, plain.bytes.items, plain.bytes.count));
        list_free(&packed.bytes);
        list_free(&plain.bytes);
    }
}

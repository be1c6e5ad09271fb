/* The HT block encoder (T.814 annex F), one sample at a time. */
#include "entropy/ht/block_coders.h"
#include "entropy/ht/reference/cleanup.h"

typedef struct {
    const encode_block *job;
    const encode_tables *tables;
    fixed_point format;
    uint32_t bit; /* of the fixed-point magnitudes, where the cleanup ends */
    uint32_t indices[MAX_BLOCK_AREA];
    plain_ht_block block;
    uint8_t bytes[MAX_SET_BYTES];
} set_encoder;

typedef struct {
    uint8_t *bytes; /* in the order of writing, even if the segment will hold them backward */
    uint32_t length;
    bool is_backward;
    uint32_t previous;
    uint32_t bits, bit_count; /* of the open byte */
} bit_writer;

/* The low `count` bits, which are at most 56. */
static inline void put(bit_writer *writer, uint64_t bits, uint32_t count) {
    bits = (bits & (((uint64_t)1 << count) - 1)) << writer->bit_count | writer->bits;
    for (count += writer->bit_count;;) {
        const uint32_t width =
            is_stuffed(writer->is_backward, writer->previous, (uint32_t)bits) ? 7 : 8;
        if (count < width)
            break;
        writer->previous = low_bits((uint32_t)bits, width);
        writer->bytes[writer->length++] = (uint8_t)writer->previous;
        bits >>= width;
        count -= width;
    }
    writer->bits = (uint32_t)bits;
    writer->bit_count = count;
}

typedef struct {
    mel_writer mel;
    bit_writer magsgn, vlc;
} cleanup_streams;

static void encode_pair_at(const plain_ht_block *block, const encode_tables *tables,
                           cleanup_streams *streams, int32_t x, int32_t y) {
    const planned_pair pair = plan_pair(block, tables, x, y);
    mel_write_symbols(&streams->mel, pair.mel.bits, pair.mel.count);
    put(&streams->vlc, pair.vlc.bits, pair.vlc.count);
    UNROLL
    for (int32_t i = 0; i < 8; i++) {
        const int32_t at = (y + i % 2) * block->width + x + i / 2;
        const uint32_t count = magsgn_count(&pair, i);
        if (count)
            put(&streams->magsgn,
                magsgn_bits(block->magnitudes[at], block->samples[at].is_negative, count), count);
    }
}

/* Gives the segment's length. The output has room for any. */
static uint32_t encode_cleanup(const plain_ht_block *block, const encode_tables *tables,
                               uint8_t *output) {
    uint8_t mel_bytes[MAX_MEL_BYTES], vlc_bytes[MAX_EXTENDED_VLC_BYTES];
    cleanup_streams streams = {.mel = mel_writer_to(mel_bytes),
                               .magsgn = {.bytes = output},
                               .vlc = {.bytes = vlc_bytes, .is_backward = true}};
    put(&streams.vlc, UINT32_MAX, SCUP_BITS);
    for (int32_t y = 0; y < block->height; y += 2)
        for (int32_t x = 0; x < block->width; x += 4)
            encode_pair_at(block, tables, &streams, x, y);
    while (streams.magsgn.bit_count)
        put(&streams.magsgn, 1, 1);
    const uint32_t prefix = streams.magsgn.length - (streams.magsgn.previous == 0xFF);
    mel_close(&streams.mel, streams.vlc.bits, streams.vlc.bit_count, streams.vlc.length == 1);
    memcpy(output + prefix, mel_bytes, streams.mel.length);
    uint32_t length = prefix + streams.mel.length;
    length += copy_reversed(output + length, vlc_bytes, streams.vlc.length);
    write_suffix_length(output + length, length - prefix);
    return length;
}

static void close_byte(bit_writer *writer) {
    writer->bytes[writer->length++] = (uint8_t)writer->bits;
}

static bool refinement_bit(const set_encoder *encoder, int32_t at) {
    return encoder->indices[at] >> (encoder->bit - 1) & 1;
}

static void propagate_group(set_encoder *encoder, int32_t x, int32_t y, bit_writer *writer) {
    const plain_ht_block *block = &encoder->block;
    int32_t group[16];
    const uint32_t count = list_group(block, x, y, group);
    for (uint32_t i = 0; i < count; i++) {
        if (is_member(block, group[i] % block->width, group[i] / block->width,
                      is_causal(&encoder->job->shape))) {
            block->samples[group[i]].refinement = refinement_bit(encoder, group[i]);
            put(writer, block->samples[group[i]].refinement, 1);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        if (block->samples[group[i]].refinement)
            put(writer, block->samples[group[i]].is_negative, 1);
}

/* As the set's last pass it needs a byte, or the decoder would not count it. */
static uint32_t encode_sigprop(set_encoder *encoder, uint8_t *output, bool is_last) {
    bit_writer writer = {.bytes = output};
    for (int32_t y = 0; y < encoder->block.height; y += 4)
        for (int32_t x = 0; x < encoder->block.width; x += 4)
            propagate_group(encoder, x, y, &writer);
    if (writer.bit_count || writer.previous == 0xFF || (is_last && !writer.length))
        close_byte(&writer);
    return writer.length;
}

static uint32_t encode_magref(const set_encoder *encoder, uint8_t *output) {
    uint8_t bytes[MAX_REFINEMENT_BYTES];
    bit_writer writer = {.bytes = bytes, .is_backward = true, .previous = 0xFF};
    for (int32_t y = 0; y < encoder->block.height; y += 4) {
        for (int32_t x = 0; x < encoder->block.width; x += 4) {
            int32_t group[16];
            const uint32_t count = list_group(&encoder->block, x, y, group);
            for (uint32_t i = 0; i < count; i++)
                if (encoder->block.samples[group[i]].exponent)
                    put(&writer, refinement_bit(encoder, group[i]), 1);
        }
    }
    if (writer.bit_count)
        close_byte(&writer);
    return copy_reversed(output, bytes, writer.length);
}

/* After the given pass of the set, whose SigProp bits are those coded so far. */
static uint64_t sum_error_removed(const set_encoder *encoder, uint32_t pass) {
    uint64_t sum = 0;
    for (int32_t at = 0; at < encoder->block.width * encoder->block.height; at++) {
        const plain_sample *sample = &encoder->block.samples[at];
        if (sample->exponent || sample->refinement)
            sum += error_removed(&encoder->format, encoder->indices[at] & ~SIGN_BIT,
                                 encoder->bit - (pass == 2 || sample->refinement));
    }
    return sum;
}

/* False if no sample is significant. */
static bool start_set(set_encoder *encoder, uint32_t set) {
    encoder->bit = cleanup_bit(&encoder->job->shape, &encoder->format, set);
    uint32_t magnitudes = 0;
    for (int32_t at = 0; at < encoder->block.width * encoder->block.height; at++) {
        const uint32_t index = encoder->indices[at];
        const uint32_t magnitude = (index & ~SIGN_BIT) >> encoder->bit;
        set_sample(&encoder->block, at, magnitude, index & SIGN_BIT);
        magnitudes |= magnitude;
    }
    return magnitudes;
}

static coded_set encode_set(set_encoder *encoder, uint32_t passes) {
    coded_set coded = {{0}, {0}};
    for (uint32_t pass = 0, length = 0; pass < passes; pass++) {
        length += pass == 0   ? encode_cleanup(&encoder->block, encoder->tables, encoder->bytes)
                  : pass == 1 ? encode_sigprop(encoder, encoder->bytes + length, passes == 2)
                              : encode_magref(encoder, encoder->bytes + length);
        coded.length[pass] = length;
        coded.removed[pass] = sum_error_removed(encoder, pass);
    }
    return coded;
}

static bool load_indices(set_encoder *encoder) {
    const encode_block *job = encoder->job;
    uint32_t *index = encoder->indices, all_bits = 0;
    for (size_t y = 0; y < job->shape.height; y++) {
        for (size_t x = 0; x < job->shape.width; x++) {
            *index =
                load_fixed(job->source, y * job->pitch + x, job->shape.element, &encoder->format);
            all_bits |= *index++;
        }
    }
    return !overflows(job, &encoder->format, all_bits);
}

bool ht_encode_plain(const encode_block *block, const encode_tables *tables) {
    plain_sample samples[MAX_BLOCK_AREA];
    uint64_t magnitudes[MAX_BLOCK_AREA];
    set_encoder encoder = {.job = block,
                           .tables = tables,
                           .format = fixed_point_of(block),
                           .block = {block->shape.width, block->shape.height, samples, magnitudes}};
    if (!load_indices(&encoder))
        return false;
    double saved[MAX_BLOCK_PASSES] = {0};
    for (uint32_t set = 0, used = 0; set < set_count(&block->shape); set++) {
        const uint32_t passes = passes_of_set(&block->shape, set);
        const coded_set coded =
            start_set(&encoder, set) ? encode_set(&encoder, passes) : (coded_set){{0}, {0}};
        if (!store_set(block, encoder.bytes, coded.length[passes - 1], &used))
            return false;
        record_set(block, &encoder.format, set, &coded, saved);
    }
    record_slopes(block, saved);
    return true;
}

bool ht_encode_deep_plain(const encode_block *block, const encode_tables *tables) {
    plain_sample samples[MAX_BLOCK_AREA];
    uint64_t magnitudes[MAX_BLOCK_AREA], all_bits = 0;
    const plain_ht_block work = {block->shape.width, block->shape.height, samples, magnitudes};
    for (uint32_t y = 0, at = 0; y < block->shape.height; y++) {
        for (uint32_t x = 0; x < block->shape.width; x++, at++) {
            const int64_t value = wide_coefficient(block, x, y);
            set_sample(&work, (int32_t)at, wide_magnitude(value), value < 0);
            all_bits |= magnitudes[at];
        }
    }
    if (all_bits >> block->shape.magnitude_planes)
        return false;
    block->points[0] = (coding_point){(uint16_t)encode_cleanup(&work, tables, block->output), 0};
    return true;
}

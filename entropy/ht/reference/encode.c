/* The HT block encoder (T.814 annex F), one bit and one sample at a time. */
#include "entropy/ht/block_coders.h"
#include "entropy/ht/pairs.h"
#include "entropy/ht/reference/block.h"
#include "entropy/ht/sets.h"

typedef struct {
    uint8_t *bytes; /* in the order of writing, even if the segment will hold them backward */
    uint32_t length;
    bool is_backward;
    uint32_t previous;
    uint32_t bits, bit_count; /* of the open byte */
} bit_writer;

typedef struct {
    const encode_block *job;
    const encode_tables *tables;
    fixed_point format;
    uint32_t bit; /* of the fixed-point magnitudes, where the cleanup ends */
    uint32_t indices[MAX_BLOCK_AREA];
    plain_block block;
    uint8_t bytes[MAX_SET_BYTES];
} set_encoder;

typedef struct {
    mel_writer mel;
    bit_writer magsgn, vlc;
} cleanup_streams;

static void close_byte(bit_writer *writer) {
    writer->bytes[writer->length++] = (uint8_t)writer->bits;
    writer->previous = writer->bits;
    writer->bits = writer->bit_count = 0;
}

static void put(bit_writer *writer, uint32_t bits, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        writer->bits |= (bits >> i & 1) << writer->bit_count++;
        if (writer->bit_count ==
            (is_stuffed(writer->is_backward, writer->previous, writer->bits) ? 7 : 8))
            close_byte(writer);
    }
}

/* Writes a quad's MEL symbol and MagSgn bits, and gives its pattern's code and its residual. */
static uint32_t encode_quad(const set_encoder *encoder, cleanup_streams *streams, int32_t x,
                            int32_t y, uint32_t *residual) {
    const plain_block *block = &encoder->block;
    const uint32_t significant = significance_at(block, x, y);
    const uint32_t context = context_from_above(block, x, y) |
                             context_from_left(y > 0, significance_at(block, x - 2, y));
    const uint32_t prediction = prediction_at(block, x, y, significant);
    const uint32_t bound = max_u32(
        prediction, max_u32(exponent_of_two(block, x, y), exponent_of_two(block, x, y + 1)));
    *residual = bound - prediction;
    uint32_t peaks = 0;
    for (int32_t j = 0; *residual && j < 4; j++)
        if (exponent_of(sample_at(block, x + j / 2, y + j % 2).magnitude) == bound)
            peaks |= 1U << j;
    const uint32_t code = encoder->tables->patterns[code_index(y > 0, context, significant, peaks)];
    if (context == 0)
        mel_write_symbols(&streams->mel, significant != 0, 1);
    for (int32_t j = 0; j < 4; j++) {
        const plain_sample sample = sample_at(block, x + j / 2, y + j % 2);
        if (sample.magnitude)
            put(&streams->magsgn, 2 * (sample.magnitude - 1) + sample.is_negative,
                bound - (code >> j & 1));
    }
    return code;
}

static void encode_quad_row(const set_encoder *encoder, cleanup_streams *streams, int32_t y) {
    for (int32_t x = 0; x < encoder->block.width; x += 4) {
        uint32_t codes[2] = {0, 0}, residuals[2] = {0, 0};
        for (int32_t i = 0; i < 2 && x + 2 * i < encoder->block.width; i++)
            codes[i] = encode_quad(encoder, streams, x + 2 * i, y, &residuals[i]);
        if (y == 0 && residuals[0] && residuals[1])
            mel_write_symbols(&streams->mel, are_large_residuals(residuals[0], residuals[1]), 1);
        const bit_string pair = encode_pair(encoder->tables, y > 0, codes, residuals);
        put(&streams->vlc, pair.bits, pair.count);
    }
}

static uint32_t encode_cleanup(set_encoder *encoder) {
    uint8_t mel_bytes[MAX_MEL_BYTES], vlc_bytes[MAX_VLC_BYTES];
    cleanup_streams streams = {.mel = mel_writer_to(mel_bytes),
                               .magsgn = {.bytes = encoder->bytes},
                               .vlc = {.bytes = vlc_bytes, .is_backward = true}};
    put(&streams.vlc, UINT32_MAX, SCUP_BITS);
    for (int32_t y = 0; y < encoder->block.height; y += 2)
        encode_quad_row(encoder, &streams, y);
    while (streams.magsgn.bit_count)
        put(&streams.magsgn, 1, 1);
    const uint32_t prefix = streams.magsgn.length - (streams.magsgn.previous == 0xFF);
    mel_close(&streams.mel, streams.vlc.bits, streams.vlc.bit_count, streams.vlc.length == 1);
    memcpy(encoder->bytes + prefix, mel_bytes, streams.mel.length);
    uint32_t length = prefix + streams.mel.length;
    length += copy_reversed(encoder->bytes + length, vlc_bytes, streams.vlc.length);
    write_suffix_length(encoder->bytes + length, length - prefix);
    return length;
}

static bool refinement_bit(const set_encoder *encoder, int32_t at) {
    return encoder->indices[at] >> (encoder->bit - 1) & 1;
}

static void propagate_group(set_encoder *encoder, int32_t x, int32_t y, bit_writer *writer) {
    plain_block *block = &encoder->block;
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
                if (encoder->block.samples[group[i]].magnitude)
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
        if (sample->magnitude || sample->refinement)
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
        encoder->block.samples[at] =
            (plain_sample){(index & ~SIGN_BIT) >> encoder->bit, index & SIGN_BIT, false};
        magnitudes |= encoder->block.samples[at].magnitude;
    }
    return magnitudes;
}

static coded_set encode_set(set_encoder *encoder, uint32_t passes) {
    coded_set coded = {{0}, {0}};
    for (uint32_t pass = 0, length = 0; pass < passes; pass++) {
        length += pass == 0   ? encode_cleanup(encoder)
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
    set_encoder encoder = {.job = block,
                           .tables = tables,
                           .format = fixed_point_of(block),
                           .block = {block->shape.width, block->shape.height, {{0}}}};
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

#include "container/packets/header_bits.h"

static uint32_t width_after(uint32_t were_ff) { return 8 - (were_ff & 1); }

void header_load_viewed_bytes(header_reader *in) {
    uint64_t window = in->window, loaded = 0;
    uint32_t bits = in->window_bits, were_ff = in->were_ff;
    for (; loaded < in->viewed && bits < WINDOW_BITS - 8; loaded++) {
        const uint64_t byte = in->next[loaded];
        window |= byte << (WINDOW_BITS - width_after(were_ff)) >> bits;
        bits += width_after(were_ff);
        were_ff = were_ff << 1 | (byte == 0xFF);
    }
    in->window = window;
    in->window_bits = bits;
    in->were_ff = were_ff;
    in->next += loaded;
    in->viewed -= loaded;
    in->range.start += loaded;
}

void header_fill_window(header_reader *in, uint32_t count) {
    while (in->window_bits < count) {
        if (!in->viewed && !in->ran_out && in->range.start < in->range.end)
            in->next =
                reader_view(in->reader, in->range.start, 1, in->range.end, &in->viewed, in->why);
        if (in->viewed >= sizeof(uint64_t)) {
            header_top_up(in);
        } else if (in->viewed) {
            header_load_viewed_bytes(in);
        } else {
            in->ran_out = true;
            in->window_bits = count;
        }
    }
}

uint32_t header_get_long_run(header_reader *in, bool bit, uint32_t most) {
    uint32_t length = 0;
    while (length < most && get_bit(in) == bit)
        length++;
    return length;
}

/* Bytes that were loaded and not touched are given back. A header never ends in FF. */
void header_finish_reading(header_reader *in) {
    for (; !in->ran_out && in->window_bits >= width_after(in->were_ff >> 1); in->were_ff >>= 1) {
        in->window_bits -= width_after(in->were_ff >> 1);
        in->range.start--;
    }
    in->has_odd_padding = !in->ran_out && in->window >> 1 >> (WINDOW_BITS - 1 - in->window_bits);
    if ((in->were_ff & 1) && in->range.start < in->range.end)
        in->range.start++;
    else if (in->were_ff & 1)
        in->ran_out = true;
}

void header_put_words(header_writer *writer, const uint32_t *words, size_t count) {
    header_writer own = *writer; /* which stays in registers */
    for (size_t i = 0; i < count; i++)
        put_bits(&own, words[i], 32);
    *writer = own;
}

/* The three decoding passes (T.800 D.3) for a lane that has a block to itself. Each jumps from one
 * coded sample of a word to the next, in a turn for each. A warp's lanes come together again after
 * each word, so their loads and stores coalesce, and a word takes as many turns as its busiest lane
 * needs. What counts here is the number of instructions in a turn. */
#ifndef ENTROPY_MQ_CUDA_DECODE_LANE_CUH
#define ENTROPY_MQ_CUDA_DECODE_LANE_CUH

#include "entropy/mq/cuda/decode_registers.cuh"
#include "entropy/mq/cuda/decode_stripes.cuh"

struct lane_storage { /* a warp's shared memory, interleaved by lane */
    uint32_t contexts[CONTEXT_COUNT][WARP_SIZE];
    word_masks masks[WARP_SIZE];                                  /* of the next word */
    word_maps above[WARP_SIZE], own[WARP_SIZE], below[WARP_SIZE]; /* of the word after that */
};

/* For each row, a byte of a mask from the sample on: its neighbours that come later in the scan. */
constexpr uint32_t LATER_NEIGHBOURS = 0x183A3A32;

struct lane_decoder {
    code_registers coder;
    context_tables tables;
    lane_contexts contexts;
    lane_storage *storage;
    uint32_t context_stride, later_neighbours; /* constants, kept in registers */
};

DEVICE_INLINE lane_decoder make_lane_decoder(const mq_tables &tables, const decode_block *block,
                                             lane_storage *storage) {
    const lane_contexts contexts =
        contexts_of_lane(&storage->contexts[0][lane_index()], WARP_SIZE, &tables);
    return {{},      tables_for(tables, block),    contexts,
            storage, in_register(contexts.stride), in_register(LATER_NEIGHBOURS)};
}

DEVICE_INLINE void reset_contexts(lane_decoder &decoder) { reset_contexts(decoder.contexts); }

/* Unless the bit is `wanted`, this does nothing and the result means nothing. The top bit of `flip`
 * inverts a decision. */
template <bool IsRaw>
DEVICE_INLINE bool decode_bit(code_registers &coder, const open_context &context, uint32_t flip = 0,
                              bool wanted = true) {
    if (IsRaw)
        return read_raw_bit(coder, wanted);
    const decision made =
        decide(coder, wanted ? context.state << 16 : 0, context.state ^ flip, context.successors);
    if (coder.interval < FULL_INTERVAL)
        store_shared(context.slot, made.successor);
    renormalise(coder, leading_zeros(coder.interval));
    return made.is_one;
}

/* Takes turns until they leave nothing to do. The code has just been filled. */
template <typename Turn>
DEVICE_INLINE void take_turns(code_registers &coder, const uint32_t &todo, const Turn &turn) {
    if (!todo)
        return;
    for (;; fill_code(coder)) {
        do {
            coder.spent += SPENT_TURN;
            turn();
        } while (!(coder.spent & SPENT_TOO_MUCH) && todo);
        if (!todo)
            return;
    }
}

struct sample_probe { /* the next sample to decode */
    uint32_t bit;     /* in a mask */
    uint32_t index;   /* of that bit */
    uint32_t shift;   /* from a map to the sample's window */
    uint32_t window;  /* of significance */
    uint32_t context;
};

/* With nothing to do, the probe is of no use but harmless. */
DEVICE_INLINE sample_probe probe_first(const lane_decoder &decoder, const word_maps &maps,
                                       uint32_t todo) {
    const uint32_t bit = todo & (0U - todo), index = index_of_bit(bit);
    const uint32_t shift = shift_to_window(index), around = window_of(maps.significant, shift);
    return {bit, index, shift, around, look_up_context(decoder.tables, around)};
}

struct open_sign {
    uint32_t flip;
    open_context context;
};

DEVICE_INLINE open_sign fetch_sign(const lane_decoder &decoder, const word_maps &maps,
                                   const sample_probe &at) {
    const uint32_t entry =
        look_up_sign(decoder.tables, at.window, window_of(maps.negative, at.shift));
    const lane_contexts &contexts = decoder.contexts;
    return {entry,
            open_slot(contexts, add_weighted_bytes(contexts.first, entry, decoder.context_stride))};
}

/* Returns the sample's bit in a map, or 0 if it has no one. */
DEVICE_INLINE uint64_t mark_significant(word_maps &maps, const sample_probe &at, bool is_one) {
    const uint64_t sample = uint64_t{is_one ? uint32_t{WINDOW_SELF} : 0U} << at.shift;
    maps.significant = add_bits_if(true, maps.significant, sample);
    return sample;
}

/* Some lane nearly always has a one here, so every sample goes through the steps of a sign. The
 * next sample's context is looked up meanwhile. */
template <bool IsRaw>
DEVICE_INLINE decoded_word propagate_word(lane_decoder &decoder, word_maps &maps, uint32_t open) {
    uint32_t todo = open & samples_beside(maps);
    decoded_word word = {};
    sample_probe next = probe_first(decoder, maps, todo);
    take_turns(decoder.coder, todo, [&] {
        const sample_probe at = next;
        const open_sign sign = fetch_sign(decoder, maps, at);
        const bool is_one =
            decode_bit<IsRaw>(decoder.coder, fetch_context(decoder.contexts, at.context));
        word.coded += at.bit;
        word.ones = add_if(is_one, word.ones, at.bit);
        todo -= at.bit;
        const uint32_t later = at.bit * byte_of(decoder.later_neighbours, at.index);
        todo = include_if(is_one, todo, later, open);
        const uint64_t sample = mark_significant(maps, at, is_one);
        next = probe_first(decoder, maps, todo);
        const bool is_negative = decode_bit<IsRaw>(decoder.coder, sign.context, sign.flip, is_one);
        maps.negative = add_bits_if(is_negative, maps.negative, sample);
    });
    return word;
}

/* A turn ends by loading the next one's context, so that the load overlaps the branch. */
template <bool IsRaw>
DEVICE_INLINE decoded_word refine_word(lane_decoder &decoder, const word_maps &maps, uint32_t open,
                                       uint32_t refined) {
    const uint32_t beside = samples_beside(maps) | refined;
    uint32_t todo = open, ones = 0, bit = 0;
    const auto fetch_first = [&] {
        bit = todo & (0U - todo);
        const uint32_t stride = decoder.context_stride; /* the three contexts follow one another */
        const uint32_t context = add_if(refined & bit, add_if(beside & bit, 0, stride), stride);
        return open_slot(decoder.contexts,
                         slot_of(decoder.contexts, CONTEXT_REFINE_ALONE) + context);
    };
    open_context context = fetch_first();
    take_turns(decoder.coder, todo, [&] {
        ones = add_if(decode_bit<IsRaw>(decoder.coder, context), ones, bit);
        todo -= bit;
        context = fetch_first();
    });
    return {open, ones};
}

/* Ones are rare here, so the next sample's context is looked up as if there were none. A run stands
 * in `todo` as its top sample. */
DEVICE_INLINE decoded_word clean_word(lane_decoder &decoder, word_maps &maps, uint32_t open) {
    constexpr uint32_t BELOW_TOP = 14, NEXT_FOUR = 0x1E;
    uint32_t runs = whole_columns(open & ~samples_beside(maps)), ones = 0;
    uint32_t todo = open - runs * BELOW_TOP;
    sample_probe next = probe_first(decoder, maps, todo);
    take_turns(decoder.coder, todo, [&] {
        sample_probe at = next;
        todo -= at.bit;
        next = probe_first(decoder, maps, todo);
        const uint32_t context = runs & at.bit ? uint32_t{CONTEXT_RUN} : at.context;
        if (!decode_bit<false>(decoder.coder, fetch_context(decoder.contexts, context)))
            return;
        if (runs & at.bit) { /* the probe moves down to the sample that breaks it */
            const uint32_t row = decode_uniformly(decoder.coder, 2), rest = at.bit * BELOW_TOP;
            at.bit <<= row;
            at.shift += row;
            todo |= rest & (0U - 2 * at.bit);
        }
        const open_sign sign = fetch_sign(decoder, maps, at);
        ones += at.bit;
        const uint32_t spoilt = runs & at.bit * NEXT_FOUR; /* the next column has a neighbour now */
        runs -= spoilt;
        todo += spoilt * BELOW_TOP;
        const uint64_t sample = mark_significant(maps, at, true);
        next = probe_first(decoder, maps, todo);
        const bool is_negative = decode_bit<false>(decoder.coder, sign.context, sign.flip);
        maps.negative = add_bits_if(is_negative, maps.negative, sample);
    });
    return {0, ones};
}

template <pass_kind Kind>
DEVICE_INLINE void request_word(lane_storage &storage, const stripe_walk &walk, uint32_t column) {
    const stacked_maps right = find_maps(walk, column + 1);
    const uint32_t lane = lane_index();
    copy_ahead(&storage.above[lane], right.above);
    copy_ahead(&storage.own[lane], right.own);
    copy_ahead(&storage.below[lane], right.below);
    fetch_masks<Kind>(walk, column, &storage.masks[lane],
                      [](uint32_t *to, const uint32_t *from) { copy_ahead(to, from); });
}

/* Each word is requested while the one before it is decoded. */
template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE void decode_stripe(lane_decoder &decoder, const stripe_walk &walk) {
    lane_storage &storage = *decoder.storage;
    const uint32_t lane = lane_index();
    request_word<Kind>(storage, walk, 0);
    word_maps maps = {}, right = join_rows(find_maps(walk, 0));
    for (uint32_t column = 0; column < walk.across; column++) {
        await_copies();
        const word_maps own = right;
        const word_masks masks = Kind == PASS_SIGNIFICANCE ? word_masks{} : storage.masks[lane];
        right = join_rows({&storage.above[lane], &storage.own[lane], &storage.below[lane]});
        maps = join_columns(maps, own, right);
        if (column + 1 < walk.across)
            request_word<Kind>(storage, walk, column + 1);
        fill_code(decoder.coder);
        const uint32_t open = open_samples<Kind>(maps, masks, samples_inside(walk, column));
        const decoded_word word =
            Kind == PASS_SIGNIFICANCE ? propagate_word<IsRaw>(decoder, maps, open)
            : Kind == PASS_REFINEMENT ? refine_word<IsRaw>(decoder, maps, open, masks.refined)
                                      : clean_word(decoder, maps, open);
        store_word<Kind>(walk, column, maps, masks, word);
    }
}

DEVICE_INLINE word_store store_for(const lane_decoder &, const word_store &store) {
    return {in_registers(store.maps), in_registers(store.masks), store.first_place,
            store.word_stride, store.layer_stride};
}

DEVICE_INLINE void clear_store(const lane_decoder &, const word_store &store,
                               const block_shape &shape, uint32_t planes) {
    clear_words(store, shape, planes, 0, 1);
}

/* Takes the aligned four bytes that start at `start`, of which those before `at` are done. */
DEVICE_INLINE uint32_t unstuff_four(word_packer &packer, const stuffed_segment &segment,
                                    uint32_t at, uint32_t start, uint32_t loaded) {
    const uint32_t end = min_u32(start + 4, segment.length);
    if (at == start && end == start + 4 && !has_ff_byte(loaded)) {
        pack_bits(&packer, __byte_perm(loaded, 0, 0x0123), 32);
        return end;
    }
    while (at < end)
        at = unstuff_byte(&packer, &segment, at);
    return at;
}

/* Some lane would miss the cache at every step, so each loads its bytes well ahead. */
DEVICE_INLINE uint32_t unstuff_segment(const lane_decoder &, const stuffed_segment &segment,
                                       uint32_t *words) {
    word_packer packer = {words, 0, 0, 0};
    uint32_t at = 0, start = static_cast<uint32_t>(-reinterpret_cast<uintptr_t>(segment.bytes) %
                                                   sizeof(uint4));
    const auto *ahead = reinterpret_cast<const uint4 *>(segment.bytes + start);
    uint4 next = __ldg(ahead);
    while (at < min_u32(start, segment.length))
        at = unstuff_byte(&packer, &segment, at);
    for (; at < segment.length; start += sizeof(uint4)) {
        const uint32_t fours[] = {next.x, next.y, next.z, next.w};
        next = __ldg(++ahead);
        UNROLL
        for (uint32_t i = 0; i < COUNT_OF(fours); i++)
            at = unstuff_four(packer, segment, at, start + 4 * i, fours[i]);
    }
    return finish_unstuffing(&packer);
}

#endif

/* The three decoding passes (T.800 D.3) for a lane that has a block to itself. Each jumps from one
 * coded sample of a word to the next, in a turn for each. A warp's lanes come together again after
 * each word, so their loads and stores coalesce, and a word takes as many turns as its busiest lane
 * needs. What counts here is the number of instructions in a turn. */
#ifndef ENTROPY_MQ_CUDA_DECODE_LANE_CUH
#define ENTROPY_MQ_CUDA_DECODE_LANE_CUH

#include "entropy/mq/cuda/decode_stripes.cuh"
#include "entropy/mq/cuda/sample_tables.cuh"

struct lane_storage { /* a warp's shared memory, interleaved by lane */
    uint32_t contexts[CONTEXT_COUNT][WARP_SIZE];
    word_masks masks[WARP_SIZE];                                  /* of the next word */
    word_maps above[WARP_SIZE], own[WARP_SIZE], below[WARP_SIZE]; /* of the word after that */
};

struct lane_decoder {
    code_registers coder;
    context_tables tables;
    lane_contexts contexts;
    lane_storage *storage;
    shared_address samples;
    uint32_t context_stride, first_sample; /* constants, kept in registers */
};

DEVICE_INLINE lane_decoder make_lane_decoder(const mq_tables &tables, const sample_tables &samples,
                                             const decode_block *block, lane_storage *storage) {
    const lane_contexts contexts =
        contexts_of_lane(&storage->contexts[0][lane_index()], WARP_SIZE, &tables);
    return {{},
            tables_for(tables, block),
            contexts,
            storage,
            address_of(&samples),
            in_register(contexts.stride),
            in_register(FIRST_SAMPLE)};
}

DEVICE_INLINE void reset_contexts(lane_decoder &decoder) { reset_contexts(decoder.contexts); }

/* Unless the bit is `wanted`, this does nothing and the result means nothing. The top bit of `flip`
 * inverts a decision. */
template <bool IsRaw>
DEVICE_INLINE bool decode_bit(code_registers &coder, const open_context &context, uint32_t flip = 0,
                              bool wanted = true) {
    if (IsRaw)
        return read_raw_bit(coder, wanted);
    const bool is_one =
        decide_and_adapt(coder, wanted ? context.state << 16 : 0, context.state ^ flip, context);
    renormalise(coder, leading_zeros(coder.interval));
    return is_one;
}

/* Takes turns until the word is done. A turn says whether the next can follow with no fill. The
 * code has just been filled. */
template <typename Turn, typename IsDone>
DEVICE_INLINE void take_turns(code_registers &coder, const Turn &turn, const IsDone &is_done) {
    for (;; fill_code(coder)) {
        do
            coder.spent += SPENT_TURN;
        while (turn());
        if (is_done())
            return;
    }
}

constexpr uint32_t NO_SAMPLE = UINT32_MAX;

struct sample_probe { /* the next sample to decode */
    uint32_t index;   /* in the scan, or NO_SAMPLE */
    uint32_t shift;   /* from a map to the sample's window */
    uint32_t window;  /* of significance */
    uint32_t context;
};

/* With nothing to do, the probe is of no use but harmless. */
DEVICE_INLINE sample_probe probe_first(const lane_decoder &decoder, const word_maps &maps,
                                       uint32_t reversed_todo) {
    const uint32_t index = zeros_above(reversed_todo);
    const uint32_t shift = shift_to_window(index), around = window_of(maps.significant, shift);
    return {index, shift, around, look_up_context(decoder.tables, around)};
}

/* One test serves for both, since only NO_SAMPLE has any of these bits. */
DEVICE_INLINE bool can_go_on(const code_registers &coder, const sample_probe &next) {
    return !((coder.spent | next.index) & SPENT_TOO_MUCH);
}

DEVICE_INLINE sample_facts facts_of(const lane_decoder &decoder, uint32_t index) {
    return {decoder.samples + index * shared_address{sizeof(uint32_t)}};
}

struct open_sign {
    uint32_t flip;
    open_context context;
};

DEVICE_INLINE open_sign fetch_sign(const lane_decoder &decoder, const word_maps &maps,
                                   uint32_t around, uint32_t shift) {
    const uint32_t entry = look_up_sign(decoder.tables, around, window_of(maps.negative, shift));
    const lane_contexts &contexts = decoder.contexts;
    return {entry,
            open_slot(contexts, add_weighted_bytes(contexts.first, entry, decoder.context_stride))};
}

/* Some lane nearly always has a one here, so every sample goes through the steps of a sign. The
 * next sample's context is looked up meanwhile. A sample with no one may be left marked as
 * negative, which the table of signs ignores. */
template <bool IsRaw>
DEVICE_INLINE decoded_word propagate_word(lane_decoder &decoder, word_maps &maps, uint32_t open) {
    uint32_t todo = __brev(open & samples_beside(maps));
    if (!todo)
        return {};
    uint32_t unlisted = __brev(open) - todo;
    sample_probe next = probe_first(decoder, maps, todo);
    const auto turn = [&] {
        const sample_probe at = next;
        const sample_facts facts = facts_of(decoder, at.index);
        const open_sign sign = fetch_sign(decoder, maps, at.window, at.shift);
        const uint32_t listed = facts[FACT_LATER_NEIGHBOURS] & unlisted;
        const uint64_t sample = facts.in_map();
        todo -= facts[FACT_BIT];
        const bool is_one =
            decode_bit<IsRaw>(decoder.coder, fetch_context(decoder.contexts, at.context));
        todo = add_if(is_one, todo, listed);
        unlisted = add_if(is_one, unlisted, 0U - listed);
        maps.significant = add_bits_if(is_one, maps.significant, sample);
        next = probe_first(decoder, maps, todo);
        const bool is_negative = decode_bit<IsRaw>(decoder.coder, sign.context, sign.flip, is_one);
        maps.negative = add_bits_if(is_negative, maps.negative, sample);
        return can_go_on(decoder.coder, next);
    };
    take_turns(decoder.coder, turn, [&] { return next.index == NO_SAMPLE; });
    maps.negative &= maps.significant;
    return {open - __brev(unlisted), open & mask_of_map(maps.significant)};
}

/* A turn ends by loading the next one's context, so that the load overlaps the branch. */
template <bool IsRaw>
DEVICE_INLINE decoded_word refine_word(lane_decoder &decoder, const word_maps &maps, uint32_t open,
                                       uint32_t refined) {
    if (!open)
        return {};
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
    const auto turn = [&] {
        ones = add_if(decode_bit<IsRaw>(decoder.coder, context), ones, bit);
        todo -= bit;
        context = fetch_first();
        return todo && !(decoder.coder.spent & SPENT_TOO_MUCH);
    };
    take_turns(decoder.coder, turn, [&] { return !todo; });
    return {open, ones};
}

/* Ones are rare here, so the next sample's context is looked up as if there were none. A run stands
 * in `todo` as its bottom sample. */
DEVICE_INLINE decoded_word clean_word(lane_decoder &decoder, word_maps &maps, uint32_t open) {
    constexpr uint32_t ABOVE_BOTTOM = 14;
    if (!open)
        return {};
    uint32_t runs = whole_columns(__brev(open & ~samples_beside(maps)));
    uint32_t todo = __brev(open) - runs * ABOVE_BOTTOM;
    sample_probe next = probe_first(decoder, maps, todo);
    const auto turn = [&] {
        const sample_probe at = next;
        const uint32_t bit = decoder.first_sample >> at.index;
        const open_context context =
            fetch_context(decoder.contexts, add_if(runs & bit, at.context, CONTEXT_RUN));
        todo -= bit;
        next = probe_first(decoder, maps, todo);
        if (decode_bit<false>(decoder.coder, context)) {
            uint32_t index = at.index;
            const uint32_t shift = shift_to_window(index);
            const open_sign sign =
                fetch_sign(decoder, maps, window_of(maps.significant, shift), shift);
            if (runs & bit) { /* all of a run's samples have that same sign context */
                const uint32_t up = STRIPE_ROWS - 1 - decode_uniformly(decoder.coder, 2);
                index -= up;
                todo += (bit << up) - bit;
                runs -= bit;
            }
            const sample_facts facts = facts_of(decoder, index);
            const uint32_t spoilt = runs & facts[FACT_NEXT_RUN]; /* it has a neighbour now */
            const uint64_t sample = facts.in_map();
            runs -= spoilt;
            todo += spoilt * ABOVE_BOTTOM;
            maps.significant = add_bits_if(true, maps.significant, sample);
            next = probe_first(decoder, maps, todo);
            const bool is_negative = decode_bit<false>(decoder.coder, sign.context, sign.flip);
            maps.negative = add_bits_if(is_negative, maps.negative, sample);
        }
        return can_go_on(decoder.coder, next);
    };
    take_turns(decoder.coder, turn, [&] { return next.index == NO_SAMPLE; });
    return {0, open & mask_of_map(maps.significant)};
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
        pack_unstuffed(&packer, __byte_perm(loaded, 0, 0x0123), 32);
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

/* The three decoding passes (T.800 D.3) over one word, for a warp that has a block to itself. Each
 * decision waits for the one before it, so what counts here is the latency between the two.
 *
 * All lanes hold the same A and C and make every decision, so the warp never diverges. Beside that,
 * each lane has two jobs, whose results the others get by shuffles:
 *
 *   - Lane c keeps the state of context c, with its two successors at hand.
 *   - Lane i watches sample i of the word. It knows that sample's context, and which sample is
 * coded after it. This list holds until a sample becomes significant, and is then made anew.
 *
 * From one decision to the next there is then one shuffle, of the state. A decision leaves its
 * renormalisation owing, and the next one makes up for it while it waits for that shuffle. */
#ifndef ENTROPY_MQ_CUDA_DECODE_WARP_WORDS_CUH
#define ENTROPY_MQ_CUDA_DECODE_WARP_WORDS_CUH

#include "entropy/mq/cuda/decode_registers.cuh"

struct warp_decoder {
    code_registers coder;
    uint32_t owed; /* shifts */
    context_tables tables;
    shared_address state_tables;
    uint32_t state; /* of this lane's context */
    uint2 successors;
};

DEVICE_INLINE warp_decoder make_warp_decoder(const mq_tables &tables, const decode_block *block) {
    return {{}, 0, tables_for(tables, block), address_of(&tables), 0, {}};
}

/* Only the low five bits of `lane` count. */
template <typename Value> DEVICE_INLINE Value from_lane(Value value, uint32_t lane) {
    return __shfl_sync(ALL_LANES, value, static_cast<int32_t>(lane));
}

DEVICE_INLINE void set_state(warp_decoder &decoder, uint32_t state) {
    decoder.state = state;
    decoder.successors = successors_of(decoder.state_tables, state);
}

DEVICE_INLINE void reset_contexts(warp_decoder &decoder) {
    set_state(decoder, initial_state_of(decoder.state_tables, lane_index() % CONTEXT_COUNT));
}

DEVICE_INLINE void settle(warp_decoder &decoder) {
    renormalise(decoder.coder, decoder.owed);
    decoder.owed = 0;
}

/* Nothing is owed, and `state` is that of the context. The top bit of `flip` inverts a decision. */
template <bool IsRaw>
DEVICE_INLINE bool decode_bit(warp_decoder &decoder, uint32_t context, uint32_t state,
                              uint32_t flip) {
    if (IsRaw)
        return read_raw_bit(decoder.coder, true);
    const decision made = decide(decoder.coder, state << 16, state ^ flip, decoder.successors);
    const uint32_t stays = top_bit_or(decoder.coder.interval, (context ^ lane_index()) % WARP_SIZE);
    set_state(decoder, choose_bits(stays, decoder.state, made.successor));
    decoder.owed = leading_zeros(decoder.coder.interval);
    return made.is_one;
}

/* Whether to fill the code before the next sample. There must be bits for what is owed, and for all
 * of that sample's decisions but the last. A fill of under 32 bits is quicker. */
template <pass_kind Kind> DEVICE_INLINE bool is_due(const code_registers &coder) {
    constexpr uint32_t FOR_A_SIGN = SPARE_BITS - 2 * DECISION_SHIFTS, MOSTLY_QUICK = 26;
    constexpr uint32_t MOST_SHIFTS = Kind == PASS_REFINEMENT     ? MOSTLY_QUICK
                                     : Kind == PASS_SIGNIFICANCE ? FOR_A_SIGN
                                                                 : FOR_A_SIGN - RUN_LENGTH_SHIFTS;
    return coder.spent > SPENT_NOTHING + MOST_SHIFTS;
}

/* ---- Lists that have an item in each lane ---- */

constexpr uint32_t NO_LANE = UINT32_MAX;

DEVICE_INLINE uint32_t first_of(uint32_t lanes) { return index_of_bit(lanes & (0U - lanes)); }
DEVICE_INLINE uint32_t lanes_after(uint32_t lane) { return shift_left(~1U, lane); }
DEVICE_INLINE uint32_t following_in(uint32_t lanes) {
    return first_of(lanes & lanes_after(lane_index()));
}

struct sample_list { /* this lane's item */
    uint32_t context, following;
};

struct listed_sample {
    uint32_t sample, context, following;
};

DEVICE_INLINE listed_sample look_up(const sample_list &list, uint32_t sample) {
    return {sample, from_lane(list.context, sample), from_lane(list.following, sample)};
}

struct list_cursor {
    listed_sample next;
    uint32_t state; /* of its context */
};

DEVICE_INLINE list_cursor cursor_at(const warp_decoder &decoder, const listed_sample &next) {
    return {next, from_lane(decoder.state, next.context)};
}

/* Decodes the cursor's sample and moves on. */
template <bool IsRaw>
DEVICE_INLINE bool decode_next(warp_decoder &decoder, const sample_list &list,
                               list_cursor &cursor) {
    const listed_sample following = look_up(list, cursor.next.following);
    const bool bit = decode_bit<IsRaw>(decoder, cursor.next.context, cursor.state, 0);
    cursor = cursor_at(decoder, following);
    return bit;
}

/* ---- The passes ---- */

/* `first` is the first sample of `todo`. Returns those that have a one. */
template <bool IsRaw>
DEVICE_INLINE uint32_t refine_word(warp_decoder &decoder, uint32_t first, uint32_t todo,
                                   uint32_t refined, uint32_t beside) {
    const sample_list list = {refinement_context(1U << lane_index(), refined, beside),
                              following_in(todo)};
    list_cursor cursor = cursor_at(decoder, look_up(list, first));
    const uint32_t later = count_ones(todo & lanes_after(lane_index()));
    uint32_t bits = 0; /* the latest is the lowest */
    for (bool is_last = false; !is_last; fill_code(decoder.coder)) {
#pragma unroll 2
        do {
            settle(decoder);
            is_last = cursor.next.following == NO_LANE;
            bits = add_if(decode_next<IsRaw>(decoder, list, cursor), 2 * bits, 1);
        } while (!is_due<PASS_REFINEMENT>(decoder.coder) && !is_last);
        if (!is_due<PASS_REFINEMENT>(decoder.coder))
            break;
    }
    return todo & __ballot_sync(ALL_LANES, bits >> later & 1);
}

struct word_search {                /* a word in the significance pass or the cleanup pass */
    uint32_t significant, negative; /* the windows of this lane's sample */
    uint32_t sign;                  /* its entry in the table of signs */
    uint32_t coded;                 /* the samples that have been listed */
    sample_list list;
    list_cursor cursor;
};

/* Lists those of the `open` samples that the pass codes if none becomes significant, and returns
 * the first. A run stands in the list as its top sample. */
template <pass_kind Kind>
DEVICE_INLINE listed_sample list_samples(const warp_decoder &decoder, word_search &word,
                                         uint32_t open) {
    const uint32_t context = look_up_context(decoder.tables, word.significant);
    const uint32_t beside = __ballot_sync(ALL_LANES, word.significant & WINDOW_NEIGHBOURS);
    const uint32_t runs = Kind == PASS_CLEANUP ? whole_columns(open & ~beside) : 0;
    const uint32_t todo = Kind == PASS_CLEANUP ? open - runs * 14 : open & beside;
    word.coded |= todo;
    word.list = {runs >> lane_index() & 1 ? uint32_t{CONTEXT_RUN} : context, following_in(todo)};
    return look_up(word.list, first_of(todo));
}

/* The sample has a one, or is the top of a run that has one. The rest of the word is listed anew
 * while its sign is decoded. */
template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE void become_significant(warp_decoder &decoder, word_search &word, uint32_t open,
                                      const listed_sample &at, uint32_t sign) {
    const uint32_t sign_state = from_lane(decoder.state, sign);
    settle(decoder);
    const bool is_run = Kind == PASS_CLEANUP && at.context == CONTEXT_RUN;
    const uint32_t sample = at.sample + (is_run ? decode_uniformly(decoder.coder, 2) : 0);
    const uint32_t in_window =
        shift_left(1, shift_to_window(sample) + (MAP_ORIGIN - shift_to_window(lane_index())));
    word.significant |= in_window;
    const listed_sample next = list_samples<Kind>(decoder, word, open & lanes_after(sample));
    const bool is_negative = decode_bit<IsRaw>(decoder, sign, sign_state, sign);
    word.cursor = cursor_at(decoder, next);
    word.negative |= is_negative ? in_window : 0;
    word.sign = look_up_sign(decoder.tables, word.significant, word.negative);
}

/* Decodes up to the next sample that becomes significant. False if the list ends first, or the code
 * is due to be filled. */
template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE bool find_next(warp_decoder &decoder, word_search &word, uint32_t open) {
    listed_sample at;
    uint32_t sign;
    bool is_one, is_last;
#pragma unroll 2
    do {
        settle(decoder);
        at = word.cursor.next;
        sign = from_lane(word.sign, at.sample);
        is_last = is_due<Kind>(decoder.coder) | (at.following == NO_LANE);
        is_one = decode_next<IsRaw>(decoder, word.list, word.cursor);
    } while (!(is_one | is_last));
    if (is_one)
        become_significant<Kind, IsRaw>(decoder, word, open, at, sign);
    return is_one;
}

struct found_samples {
    uint32_t coded, ones, negative; /* the last also has the word's older negative samples */
};

template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE found_samples search_word(warp_decoder &decoder, const word_maps &maps,
                                        uint32_t open) {
    word_search word = {};
    word.significant = window_of(maps.significant, shift_to_window(lane_index()));
    word.negative = window_of(maps.negative, shift_to_window(lane_index()));
    word.cursor = cursor_at(decoder, list_samples<Kind>(decoder, word, open));
    word.sign = look_up_sign(decoder.tables, word.significant, word.negative);
    for (; word.cursor.next.sample != NO_LANE; fill_code(decoder.coder)) {
        while (find_next<Kind, IsRaw>(decoder, word, open) &&
               !is_due<Kind>(decoder.coder) & (word.cursor.next.sample != NO_LANE)) {
        }
        if (!is_due<Kind>(decoder.coder))
            break;
    }
    return {word.coded, open & __ballot_sync(ALL_LANES, word.significant & WINDOW_SELF),
            __ballot_sync(ALL_LANES, word.negative & WINDOW_SELF)};
}

/* Where a block is still empty, a word is eight unbroken runs. This takes them in one step if the
 * code says so and none of them would renormalise, which leaves their context as it is. */
DEVICE_INLINE bool skip_empty_word(warp_decoder &decoder) {
    const uint32_t state = from_lane(decoder.state, CONTEXT_RUN), estimate = state << 16;
    settle(decoder);
    code_registers &coder = decoder.coder;
    if (state >> 31 ||
        min_u32(coder.interval - FULL_INTERVAL, coder.code) / WORD_COLUMNS < estimate)
        return false;
    coder.interval -= WORD_COLUMNS * estimate;
    coder.code -= WORD_COLUMNS * estimate;
    return true;
}

#endif

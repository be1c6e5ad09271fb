/* The stripes and segments of a block that has a whole warp. In a stripe, each lane loads one word
 * and works out what the pass has to do there. The warp then visits the words that have work, one
 * after another, and each lane stores its word when the stripe is done. */
#ifndef ENTROPY_MQ_CUDA_DECODE_WARP_CUH
#define ENTROPY_MQ_CUDA_DECODE_WARP_CUH

#include "entropy/mq/cuda/decode_stripes.cuh"
#include "entropy/mq/cuda/decode_warp_words.cuh"

struct loaded_word { /* this lane's */
    word_maps maps;
    word_masks masks;
    uint32_t open, beside;
};

DEVICE_INLINE word_maps maps_of_lane(const word_maps &maps, uint32_t lane) {
    return {from_lane(maps.significant, lane), from_lane(maps.negative, lane)};
}

template <bool IsRaw>
DEVICE_INLINE decoded_word refine_words(warp_decoder &decoder, const loaded_word &own) {
    decoded_word decoded = {own.open, 0};
    const uint32_t waiting = __ballot_sync(ALL_LANES, own.open), following = following_in(waiting);
    const uint32_t first_sample = first_of(own.open);
    for (uint32_t lane = first_of(waiting), next; lane != NO_LANE; lane = next) {
        next = from_lane(following, lane);
        const uint32_t first = from_lane(first_sample, lane), todo = from_lane(own.open, lane);
        const uint32_t refined = from_lane(own.masks.refined, lane);
        const uint32_t ones =
            refine_word<IsRaw>(decoder, first, todo, refined, from_lane(own.beside, lane));
        if (lane == lane_index())
            decoded.ones = ones;
    }
    return decoded;
}

/* A word's last column, as the left border of the next word's map. */
DEVICE_INLINE uint32_t left_border(uint32_t mask) {
    return mask >> (WORD_COLUMNS - 1) * STRIPE_ROWS << 1;
}

/* A one in a word's last column gives the next word a neighbour that it did not know of. */
template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE decoded_word search_words(warp_decoder &decoder, loaded_word &own) {
    constexpr bool CLEANS = Kind == PASS_CLEANUP;
    const uint32_t waiting = __ballot_sync(ALL_LANES, CLEANS ? own.open : own.open & own.beside);
    const uint32_t following = following_in(waiting);
    uint32_t empty = CLEANS ? __ballot_sync(ALL_LANES, own.open == UINT32_MAX && !own.beside) : 0;
    found_samples found = {};
    for (uint32_t lane = first_of(waiting), next; lane != NO_LANE; lane = next) {
        next = from_lane(following, lane);
        if ((empty >> lane & 1) && skip_empty_word(decoder))
            continue;
        const word_maps maps = maps_of_lane(own.maps, lane);
        const found_samples word =
            search_word<Kind, IsRaw>(decoder, maps, from_lane(own.open, lane));
        if (lane == lane_index())
            found = word;
        if (lane + 1 == lane_index()) {
            own.maps.significant |= left_border(word.ones);
            own.maps.negative |= left_border(word.negative);
        }
        if (left_border(word.ones)) {
            next = CLEANS ? next : lane + 1;
            empty &= ~(2U << lane);
        }
    }
    own.maps.significant |= map_of_mask(found.ones);
    own.maps.negative |= map_of_mask(found.negative);
    return {found.coded, found.ones};
}

/* The first and the last lane only load the neighbours of the words between them. */
template <pass_kind Kind, bool IsRaw>
DEVICE_INLINE void decode_stripe(warp_decoder &decoder, const stripe_walk &walk) {
    constexpr uint32_t WORDS_AT_ONCE = WARP_SIZE - 2;
    const uint32_t lane = lane_index();
    for (uint32_t first = 0; first < walk.across; first += WORDS_AT_ONCE) {
        const uint32_t column = first + lane - 1;
        const bool has_word = lane - 1 < WORDS_AT_ONCE && column < walk.across;
        loaded_word own = {join_rows(find_maps(walk, column)), {}, 0, 0};
        fetch_masks<Kind>(walk, column, &own.masks,
                          [](uint32_t *to, const uint32_t *from) { *to = *from; });
        own.maps = join_columns(maps_of_lane(own.maps, lane - 1), own.maps,
                                maps_of_lane(own.maps, lane + 1));
        own.open =
            has_word ? open_samples<Kind>(own.maps, own.masks, samples_inside(walk, column)) : 0;
        own.beside = samples_beside(own.maps);
        const decoded_word word = Kind == PASS_REFINEMENT ? refine_words<IsRaw>(decoder, own)
                                                          : search_words<Kind, IsRaw>(decoder, own);
        __syncwarp();
        if (has_word)
            store_word<Kind>(walk, column, own.maps, own.masks, word);
        __syncwarp();
    }
    settle(decoder);
}

/* A whole warp is faster if the compiler can see that its lanes share their addresses. */
DEVICE_INLINE word_store store_for(const warp_decoder &, const word_store &store) { return store; }

DEVICE_INLINE void clear_store(const warp_decoder &, const word_store &store,
                               const block_shape &shape, uint32_t planes) {
    clear_words(store, shape, planes, lane_index(), WARP_SIZE);
    __syncwarp();
}

/* Each lane takes four bytes, up to the first that include 0xFF. Only the first lane's packer is
 * kept up, and that lane goes over those four alone. Returns where it is to go on. */
DEVICE_INLINE uint32_t unstuff_together(word_packer &packer, const stuffed_segment &segment,
                                        uint32_t at) {
    const uint32_t lane = lane_index(), four = four_bytes_at(&segment, at + 4 * lane);
    const uint32_t plain =
        min_u32(first_of(__ballot_sync(ALL_LANES, has_ff_byte(four))), WARP_SIZE);
    const uint32_t before = from_lane(four, lane - 1), last = from_lane(four, plain - 1);
    const uint32_t count = from_lane(packer.count, 0), held = from_lane(packer.held, 0);
    if (lane > 0 && lane < plain)
        packer.words[count + lane] = __funnelshift_r(four, before, held);
    __syncwarp();
    if (lane > 0)
        return at;
    if (plain) {
        pack_unstuffed(&packer, four, 32);
        packer.count += plain - 1;
        packer.bits = last & ((1U << held) - 1);
    }
    at += 4 * plain;
    for (const uint32_t end = min_u32(at + 4, segment.length); plain < WARP_SIZE && at < end;)
        at = unstuff_byte(&packer, &segment, at);
    return at;
}

DEVICE_INLINE uint32_t unstuff_segment(const warp_decoder &, const stuffed_segment &segment,
                                       uint32_t *words) {
    constexpr uint32_t SECTOR_BYTES = 32;
    for (uint32_t at = SECTOR_BYTES * lane_index(); at < segment.length;
         at += SECTOR_BYTES * WARP_SIZE)
        prefetch(segment.bytes + at);
    __syncwarp(); /* every lane has done with the words of the segment before */
    word_packer packer = {words, 0, 0, 0};
    for (uint32_t at = 0; at < segment.length;)
        at = from_lane(unstuff_together(packer, segment, at), 0);
    const uint32_t last = lane_index() ? 0 : finish_unstuffing(&packer);
    __syncwarp();
    return from_lane(last, 0);
}

#endif

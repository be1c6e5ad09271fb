/* The encoder's parallel kernel: the symbols of one plane of each block. An encoder knows all the
 * samples, so contexts need not wait for the arithmetic coder. A warp takes a block, 32 words at a
 * time, and goes over it twice: to find each sample's pass, and then to write the symbols. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_SYMBOLS_CUH
#define ENTROPY_MQ_CUDA_ENCODE_SYMBOLS_CUH

#include "entropy/mq/cuda/mask_contexts.cuh"
#include "entropy/mq/segments.h"

constexpr uint32_t SYMBOL_WARPS = 2, SYMBOL_THREADS = SYMBOL_WARPS * WARP_SIZE;
constexpr uint32_t STAGE_BYTES = WARP_SIZE * MOST_WORD_SYMBOLS + GROUP_SYMBOLS;

struct __align__(16) word_cell {
    uint32_t old;        /* significant before this plane, */
    uint32_t propagated; /* after its significance pass, */
    uint32_t cleaned;    /* and after its cleanup */
    uint32_t signs;
};

SHARED_INLINE uint32_t shared_bytes_of_warp(uint32_t most_cells) {
    return STAGE_BYTES + most_cells * uint32_t{sizeof(word_cell)};
}

struct plane_job {
    block_shape shape;
    block_memory memory;
    uint32_t plane, words, across;
    uint32_t word_share; /* of a stripe, in 16 fraction bits and rounded up: it spares dividing */
    bool wants_tally;
    word_cell *cells; /* these two are shared memory */
    uint8_t *stage;
};

struct word_place { /* a lane with no word gets the first, with nothing inside */
    uint32_t word, inside;
    word_cell *cell;
};

DEVICE_INLINE word_place locate_word(const plane_job &job, uint32_t wanted) {
    const uint32_t word = wanted < job.words ? wanted : 0;
    const uint32_t stripe = word * job.word_share >> 16, column = word - stripe * job.across;
    const uint32_t inside = mask_inside(job.shape.width - column * WORD_COLUMNS,
                                        job.shape.height - stripe * STRIPE_ROWS);
    return {word, wanted < job.words ? inside : 0,
            job.cells + (stripe + 1) * (job.across + 1) + column + 1};
}

struct cell_square {
    mask_square old, propagated, cleaned, signs;
};

/* Only the masks that the caller uses are really loaded. */
DEVICE_INLINE cell_square load_square(const plane_job &job, const word_cell *middle) {
    const word_cell *rows[3] = {middle - job.across - 2, middle - 1,
                                job.shape.style & GPUJ2K_CAUSAL ? job.cells : middle + job.across};
    cell_square square;
    UNROLL
    for (uint32_t i = 0; i < 9; i++) {
        const word_cell cell = rows[i / 3][i % 3];
        square.old.at[i / 3][i % 3] = cell.old;
        square.propagated.at[i / 3][i % 3] = cell.propagated;
        square.cleaned.at[i / 3][i % 3] = cell.cleaned;
        square.signs.at[i / 3][i % 3] = cell.signs;
    }
    return square;
}

DEVICE_INLINE uint32_t plane_mask(const plane_job &job, uint32_t plane, uint32_t word) {
    return job.memory.planes[plane * job.words + word];
}

/* For the job's plane or the one before. */
DEVICE_INLINE uint32_t significant_before(const plane_job &job, uint32_t plane, uint32_t word) {
    return plane ? job.memory.significant[(plane - 1) % 2 * job.words + word] : 0;
}

DEVICE_INLINE void fill_cells(const plane_job &job) {
    for (uint32_t cell = lane_index(); cell < grid_words_of(&job.shape); cell += WARP_SIZE)
        job.cells[cell] = {};
    __syncwarp();
    for (uint32_t word = lane_index(); word < job.words; word += WARP_SIZE) {
        const uint32_t old = significant_before(job, job.plane, word);
        *locate_word(job, word).cell = {old, old, old | plane_mask(job, job.plane, word),
                                        job.memory.signs[word]};
    }
    __syncwarp();
}

/* The significance pass takes a sample because of ones that it took earlier, so the words repeat
 * the rule until nothing changes. Returns the symbols that the word has in that pass. */
DEVICE_INLINE uint32_t propagate(const plane_job &job, const word_place &place) {
    const cell_square start = load_square(job, place.cell);
    const uint32_t old = start.old.at[1][1], ones = start.cleaned.at[1][1];
    for (mask_square now = start.propagated;; now = load_square(job, place.cell).propagated) {
        const uint32_t taken = any_of(look_around(start.old, now)) & place.inside & ~old;
        const uint32_t gained = taken & ones & ~now.at[1][1];
        if (!__any_sync(ALL_LANES, gained))
            return count_ones(taken) + count_ones(taken & ones);
        __syncwarp();
        if (gained)
            place.cell->propagated = now.at[1][1] | gained;
        __syncwarp();
    }
}

struct word_symbols {
    symbol_masks decisions, signs;
    uint32_t coded[PASS_KINDS]; /* the samples with a symbol among `decisions` */
    uint32_t found[PASS_KINDS]; /* those with one among `signs` */
    run_masks runs;
};

DEVICE_INLINE void note_significant(const plane_job &job, const word_place &place, uint32_t mask) {
    if (place.inside)
        job.memory.significant[job.plane % 2 * job.words + place.word] = mask;
}

DEVICE_INLINE word_symbols form_symbols(const plane_job &job, const word_place &place) {
    const cell_square square = load_square(job, place.cell);
    const uint32_t old = square.old.at[1][1] & place.inside;
    const uint32_t bits = plane_mask(job, job.plane, place.word);
    const uint32_t refined =
        job.plane && place.inside ? significant_before(job, job.plane - 1, place.word) : 0;
    note_significant(job, place, old | bits);
    const neighbours early = look_around(square.old, square.propagated);
    const neighbours late = look_around(square.propagated, square.cleaned);
    const uint32_t taken = any_of(early) & place.inside & ~old, left = place.inside & ~old & ~taken;
    const neighbours seen = choose_neighbours(taken, early, late);
    const uint32_t quiet =
        left & ~(any_in_other_columns(late) | (late.north & MASK_TOP_ROW) | late.south);
    const run_masks runs = find_runs(quiet, bits);
    const bool is_raw = pass_is_raw(job.shape.style, pass_in_plane(job.plane, PASS_SIGNIFICANCE));
    word_symbols symbols = {significance_symbols(seen, job.shape.orientation),
                            sign_symbols(seen, square.signs, is_raw ? taken : 0),
                            {taken, old, (left & ~runs.covered) | runs.starts},
                            {taken & bits, 0, left & bits},
                            runs};
    const uint32_t beside = any_of(look_around(square.propagated, square.propagated));
    set_context(symbols.decisions, old, CONTEXT_REFINE_ALONE);
    set_context(symbols.decisions, old & beside, CONTEXT_REFINE_BESIDE);
    set_context(symbols.decisions, refined, CONTEXT_REFINE_AGAIN);
    set_context(symbols.decisions, runs.starts, CONTEXT_RUN);
    symbols.decisions.bit[symbol_masks::DECISION] = bits | runs.broken;
    transpose_bits(symbols.decisions.bit);
    transpose_bits(symbols.signs.bit);
    return symbols;
}

/* A sample's symbol is the low byte of the result, once the masks are transposed. */
DEVICE_INLINE uint32_t symbol_of(const symbol_masks &symbols, uint32_t sample) {
    return symbols.bit[sample % 8] >> sample / 8 * 8;
}

DEVICE_INLINE void stage_word(const word_symbols &symbols, uint32_t kind, shared_address to) {
    UNROLL
    for (uint32_t sample = 0; sample < WORD_SAMPLES; sample++) {
        to = append_if(symbols.coded[kind], 1U << sample, to, symbol_of(symbols.decisions, sample));
        if (kind == PASS_CLEANUP && sample % STRIPE_ROWS == 0) {
            UNROLL
            for (uint32_t bit = sample; bit < sample + 2; bit++)
                to = append_if(symbols.runs.broken, 1U << sample, to,
                               (symbols.runs.length >> bit) * SYMBOL_DECISION + CONTEXT_UNIFORM);
        }
        if (kind != PASS_REFINEMENT)
            to = append_if(symbols.found[kind], 1U << sample, to, symbol_of(symbols.signs, sample));
    }
}

DEVICE_INLINE uint32_t quads_for(uint32_t symbols) { return (symbols + 3) / 4; }

/* Lines the warp's symbols of a pass up in shared memory, and appends them in whole quads of bytes.
 * Returns how many. */
DEVICE_INLINE uint32_t append_pass(const plane_job &job, const word_symbols &symbols, uint32_t kind,
                                   uint32_t first_quad) {
    const uint32_t count = count_ones(symbols.coded[kind]) + count_ones(symbols.found[kind]) +
                           (kind == PASS_CLEANUP ? 2 * count_ones(symbols.runs.broken) : 0);
    if (!__any_sync(ALL_LANES, count))
        return 0;
    const uint32_t end = warp_inclusive_sum(count),
                   total = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
    stage_word(symbols, kind, address_of(job.stage) + end - count);
    if (lane_index() < 3)
        job.stage[total + lane_index()] = IDLE_SYMBOL;
    __syncwarp();
    auto *quads = reinterpret_cast<uint32_t *>(job.memory.symbols) + first_quad;
#pragma unroll 1
    for (uint32_t quad = lane_index(); quad < quads_for(total); quad += WARP_SIZE)
        quads[quad] = reinterpret_cast<const uint32_t *>(job.stage)[quad];
    __syncwarp();
    return quads_for(total);
}

/* Whether a word is whole, and has no one in or around it even after this plane. */
DEVICE_INLINE bool is_quiet(const plane_job &job, const word_place &place) {
    const mask_square cleaned = load_square(job, place.cell).cleaned;
    return place.inside == UINT32_MAX &&
           !(any_of(look_around(cleaned, cleaned)) | cleaned.at[1][1]);
}

/* If all of the warp's words are quiet, their symbols are an unbroken run for each column. */
DEVICE_INLINE uint32_t append_runs(const plane_job &job, uint32_t first_quad) {
    constexpr uint32_t QUADS = WARP_SIZE * WORD_COLUMNS / 4;
    auto *quads = reinterpret_cast<uint32_t *>(job.memory.symbols) + first_quad;
    UNROLL
    for (uint32_t quad = 0; quad < QUADS; quad += WARP_SIZE)
        quads[quad + lane_index()] = CONTEXT_RUN * EACH_BYTE;
    return QUADS;
}

/* D.5 */
DEVICE_INLINE uint32_t append_segmentation_symbol(const plane_job &job, uint32_t first_quad) {
    static_assert(SEGMENTATION_BITS == 4, "it is one quad");
    if (lane_index() < SEGMENTATION_BITS)
        job.memory.symbols[4 * first_quad + lane_index()] = static_cast<uint8_t>(
            (SEGMENTATION_SYMBOL >> (3 - lane_index()) & 1) * SYMBOL_DECISION + CONTEXT_UNIFORM);
    return 1;
}

DEVICE_INLINE uint32_t groups_for(uint32_t quads) { return (quads + 3) / 4; }

/* Fills the pass's last group, and notes where it ends and what it saves. */
DEVICE_INLINE void end_symbols(const plane_job &job, uint32_t kind, uint32_t end_quad,
                               const pass_tally &tally) {
    if (end_quad + lane_index() < 4 * groups_for(end_quad))
        reinterpret_cast<uint32_t *>(job.memory.symbols)[end_quad + lane_index()] =
            IDLE_SYMBOL * EACH_BYTE;
    if (lane_index() == 0)
        job.memory.progress->pass_ends[kind] = groups_for(end_quad);
    const uint32_t pass = pass_in_plane(job.plane, kind);
    if (!job.wants_tally || pass >= job.shape.passes)
        return;
    const pass_tally sum = {warp_sum(tally.count), warp_sum(tally.ones), warp_sum(tally.below)};
    if (lane_index() == 0)
        job.memory.saved[pass] =
            (pass ? job.memory.saved[pass - 1] : 0) + error_saved(&job.shape, pass, sum);
}

DEVICE_INLINE void write_plane(const plane_job &job) {
    fill_cells(job);
    uint32_t propagation_quads = 0, refinement_quads = 0;
    for (uint32_t first = 0; job.plane && first < job.words; first += WARP_SIZE) {
        const word_place place = locate_word(job, first + lane_index());
        propagation_quads += quads_for(warp_sum(propagate(job, place)));
        refinement_quads += quads_for(warp_sum(count_ones(place.cell->old & place.inside)));
    }
    const uint32_t refinement_start = 4 * groups_for(propagation_quads);
    uint32_t ends[PASS_KINDS] = {0, refinement_start,
                                 refinement_start + 4 * groups_for(refinement_quads)};
    pass_tally tallies[PASS_KINDS] = {};
    for (uint32_t first = 0; first < job.words; first += WARP_SIZE) {
        const word_place place = locate_word(job, first + lane_index());
        if (!__any_sync(ALL_LANES, place.cell->cleaned) &&
            __all_sync(ALL_LANES, is_quiet(job, place))) {
            note_significant(job, place, 0);
            ends[PASS_CLEANUP] += append_runs(job, ends[PASS_CLEANUP]);
            continue;
        }
        const word_symbols symbols = form_symbols(job, place);
        const uint32_t *plane = job.memory.planes + job.plane * job.words + place.word;
        UNROLL
        for (uint32_t kind = 0; kind < PASS_KINDS; kind++) {
            const uint32_t counted =
                kind == PASS_REFINEMENT ? symbols.coded[kind] : symbols.found[kind];
            if (job.wants_tally)
                tally_word(&tallies[kind], counted, counted & *plane, plane, job.words);
        }
        UNROLL
        for (uint32_t kind = 0; kind < PASS_KINDS; kind++)
            if (pass_in_plane(job.plane, kind) < job.shape.passes)
                ends[kind] += append_pass(job, symbols, kind, ends[kind]);
    }
    if (job.shape.style & GPUJ2K_SEGMENT_SYMBOLS)
        ends[PASS_CLEANUP] += append_segmentation_symbol(job, ends[PASS_CLEANUP]);
    UNROLL
    for (uint32_t kind = 0; kind < PASS_KINDS; kind++)
        end_symbols(job, kind, ends[kind], tallies[kind]);
}

/* For the first `count` seats, the plane that has `planes_left` more to come after it. */
static __global__ void __launch_bounds__(SYMBOL_THREADS, 10)
    write_symbols(encode_schedule schedule, uint32_t count, uint32_t planes_left,
                  uint32_t most_cells) {
    DYNAMIC_SHARED(uint8_t, shared);
    const uint32_t seat = uniform_warp_in_grid();
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    uint8_t *stage = shared + threadIdx.x / WARP_SIZE * shared_bytes_of_warp(most_cells);
    write_plane({block.shape, memory_of(schedule, seat, block),
                 coded_planes(&block.shape) - 1 - planes_left, words_of(&block.shape),
                 words_across(&block.shape), ceil_divide(1 << 16, words_across(&block.shape)),
                 block.weight != 0, reinterpret_cast<word_cell *>(stage + STAGE_BYTES), stage});
}

#endif

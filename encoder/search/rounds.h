/* The search of one job, from its coefficients to their changed copies.
 *
 * Indices start from a plain dead zone. Each round counts the coder's symbols to price them, and
 * then lets every sample make the move that lowers error plus price, if it has one. In each of a
 * round's four phases all decide first and then all move, so their order does not matter. */
#ifndef ENCODER_SEARCH_ROUNDS_H
#define ENCODER_SEARCH_ROUNDS_H

#include "encoder/search/ht_moves.h"
#include "encoder/search/mq_moves.h"

TEAM_INLINE void run_round(const search_block *block, bool is_ht) {
    search_memory *memory = block->memory;
    const uint32_t symbols = is_ht ? (uint32_t)HT_SYMBOLS : (uint32_t)MQ_SYMBOLS;
    FOR_SHARE (i, symbols)
        memory->counts[i] = 0;
    team_meet();
    if (is_ht)
        ht_count(block);
    else
        mq_count(block);
    team_meet();
    price_symbols(memory, symbols);
    team_meet();
    for (uint32_t phase = 0; phase < PHASES; phase++) {
        const uint16_t *list = memory->lists[phase];
        const uint32_t count = memory->listed[phase];
        FOR_SHARE (i, count)
            memory->moves[i] =
                (uint8_t)(is_ht ? ht_decide(block, list[i]) : mq_decide(block, list[i]));
        team_meet();
        FOR_SHARE (i, count) {
            if (memory->moves[i] && is_ht)
                ht_move(block, list[i], memory->moves[i]);
            else if (memory->moves[i])
                mq_move(block, list[i], memory->moves[i]);
        }
        team_meet();
    }
}

TEAM_INLINE void clear_block(const search_block *block, bool is_ht) {
    FOR_SHARE (cell, block->cells) {
        block->words[cell] = is_ht ? 0U : (uint32_t)BORDER_WORD;
        block->errors[cell] = 0;
        block->indices[cell] = 0;
    }
    FOR_SHARE (phase, PHASES)
        block->memory->listed[phase] = 0;
    if (team_member() == 0)
        block->memory->largest = 0;
}

TEAM_INLINE uint32_t load_part(const search_block *block, uint32_t element, bool is_ht) {
    const int32_t dead_zone = is_ht ? (int32_t)HT_DEAD_ZONE : (int32_t)MQ_DEAD_ZONE;
    const float *follows = block->part->follows;
    return follows[1] != 0 || follows[2] != 0 ? load_samples(block, element, true, dead_zone)
                                              : load_samples(block, element, false, dead_zone);
}

TEAM_INLINE void search_part_of(const search_block *block, bool is_ht, uint32_t *largest) {
    const uint32_t element = block->job->element;
    clear_block(block, is_ht);
    team_meet();
    team_raise(&block->memory->largest,
               element == ELEMENT_FLOAT   ? load_part(block, ELEMENT_FLOAT, is_ht)
               : element == ELEMENT_INT32 ? load_part(block, ELEMENT_INT32, is_ht)
                                          : load_part(block, ELEMENT_INT16, is_ht));
    team_meet();
    if (is_ht)
        ht_begin(block);
    else
        mq_begin(block);
    for (uint32_t round = 0; round < block->job->rounds; round++)
        run_round(block, is_ht);
    team_raise(&block->memory->largest, element == ELEMENT_FLOAT
                                            ? store_samples(block, ELEMENT_FLOAT)
                                            : store_samples(block, ELEMENT_INT32));
    team_meet();
    if (team_member() == 0)
        *largest = block->memory->largest;
}

TEAM_INLINE void search_job_with(const search_job *job, const search_tables *tables,
                                 search_memory *memory, search_cells cells, bool is_ht,
                                 search_result *result) {
    search_block block;
    block.job = job;
    block.tables = tables;
    block.memory = memory;
    block.width = job->width;
    block.height = job->height;
    block.pitch = (int32_t)cell_pitch(job->width);
    block.cells = (int32_t)cell_count(job->width, job->height);
    block.words = cells.words;
    block.errors = cells.errors;
    block.indices = cells.indices;
    UNROLL
    for (uint32_t i = 0; i < 2 * OVERLAP_REACH; i++)
        block.overlaps[i % 2][i / 2] = job->overlaps[i % 2][i / 2];
    for (uint32_t i = MOST_SEARCH_PARTS; i-- > 0;) {
        block.part = &job->parts[i];
        if (i >= job->part_count || block.part->role != PART_SEARCHED) {
            if (team_member() == 0)
                result->largest[i] = 0;
            continue;
        }
        block.price = block.part->price;
        block.most_index = (int32_t)min_u32(
            quantise_magnitude(block.part->limit, block.part->inverse_step), FROZEN - 1);
        search_part_of(&block, is_ht, &result->largest[i]);
    }
}

#endif

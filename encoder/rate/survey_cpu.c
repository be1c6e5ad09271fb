#include "base/cpu.h"
#include "encoder/rate/survey.h"
#include "encoder/rate/survey_vector.h"
#include "quant/quantise.h"

enum { BLOCKS_PER_TASK = 16 };

static void survey_plain(const encode_block *block, block_survey *survey) {
    *survey = (block_survey){0};
    for (uint32_t y = 0; y < block->shape.height; y++)
        for (uint32_t x = 0; x < block->shape.width; x++) {
            const uint32_t magnitude =
                load_magnitude(block->source, (size_t)y * block->pitch + x, block->shape.element);
            survey->count[index_length(magnitude, block->shape.element, block->inverse_step)]++;
            survey->largest = max_u32(survey->largest, magnitude);
        }
}

typedef struct {
    const encode_block *blocks;
    block_survey *surveys;
    block_surveyor *survey;
} survey_work;

static void survey_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const survey_work *work = context;
    work->survey(&work->blocks[index], &work->surveys[index]);
}

void survey_blocks_cpu(queue *q, const encode_block *blocks, size_t count, block_survey *surveys) {
    survey_work work = {blocks, surveys,
                        q->cpu_level == GPUJ2K_CPU_PLAIN
                            ? survey_plain
                            : VECTOR_SELECT(survey_block, q->cpu_level)};
    if (!queue_failed(q))
        pool_for_runs(q->pool, count, BLOCKS_PER_TASK, survey_one, &work);
}

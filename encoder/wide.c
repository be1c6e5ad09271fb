#include "encoder/wide.h"

#include "dwt/wide/stages.h"
#include "entropy/wide/stages.h"
#include "pixel/wide_stages.h"

/* The ordinary survey keeps the list's order, so a wide block passes through it as one sample. */
static void survey_any(queue *q, const encode_block *blocks, size_t count, block_survey *surveys) {
    encode_block *ordinary = queue_take_transfer(q, count * sizeof *ordinary);
    if (!ordinary)
        return;
    for (size_t i = 0; i < count; i++) {
        block_shape *shape = &ordinary[i].shape;
        ordinary[i] = blocks[i];
        if (shape->element == ELEMENT_INT64)
            *shape = (block_shape){.width = 1, .height = 1, .element = ELEMENT_INT32};
    }
    encode_stages_of(q)->survey(q, ordinary, count, surveys);
    survey_wide_blocks(q, blocks, count, surveys);
}

bool has_wide_component(const image_size *size) {
    for (uint32_t c = 0; c < size->component_count; c++)
        if (is_wide_component(&size->components[c]))
            return true;
    return false;
}

encode_stages wide_encode_stages(const queue *q) {
    encode_stages stages = *encode_stages_of(q);
    stages.load = pixel_load_any;
    stages.analyse = dwt_analyse_any;
    stages.survey = survey_any;
    stages.encode_mq = mq_encode_any;
    stages.encode_ht = ht_encode_any;
    return stages;
}

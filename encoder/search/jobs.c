#include "encoder/search/jobs.h"

#include "quant/quantise.h"

enum {
    COPY_ALIGNMENT = 64,
    /* The search works in floats, which hold integers of this many bits exactly. */
    MOST_INTEGER_PLANES = 24,
    TABULATED_LEVELS = 3
};

/* At efforts 2 and 3. Twice as many again would add less than 0.01 dB. */
static const uint8_t rounds[2] = {1, 4};

/* The autocorrelations of the synthesis functions at one and two coefficients' distance, times
 * OVERLAP_ONE, as [reversible][level - 1][high-pass]. They hardly change after the third level. */
static const int16_t overlaps[2][TABULATED_LEVELS][2][OVERLAP_REACH] = {
    {{{15, -14}, {-18, 14}}, {{9, -15}, {-42, 17}}, {{6, -14}, {-39, 16}}},
    {{{43, 0}, {-45, 6}}, {{58, 0}, {-69, 11}}, {{63, 0}, {-82, 13}}}};

/* With G as the inner products of the inverse colour transform's columns (G.2, G.3), and G = L D L'
 * with L lower triangular, the image's error is a sum of three squares. The last holds only the
 * third component's error, the second adds the second's, and the first the luminance's. So they
 * are searched in that order. `follows` is L' off its diagonal, and `weight` is D over G's. */
static const struct {
    float follows[COLOURS], weight;
} colour_rules[2][COLOURS] = {
    {{{0, 0.476F, 0.229F}, 1}, {{0, 0, -0.032F}, 0.791F}, {{0, 0, 0}, 0.935F}},
    {{{0, 0.083F, 0.083F}, 1}, {{0, 0, -0.5F}, 0.970F}, {{0, 0, 0}, 0.727F}}};

typedef struct {
    run_search *search;
    const surveyed_blocks *list;
    const encode_parameters *parameters;
    search_aim *aim;
    uint32_t bands;
    uint8_t *next_copy;
} job_lister;

static uint64_t copy_size(const block_shape *shape) {
    return round_up((uint64_t)shape->width * shape->height * sizeof(float), COPY_ALIGNMENT);
}

static uint32_t cleanup_plane(const block_shape *shape) {
    return shape->first_plane - (shape->passes - 1U) / 3;
}

void search_restore(const run_search *search, const surveyed_blocks *list) {
    if (search->originals)
        memcpy(list->blocks, search->originals, list->count * sizeof *list->blocks);
}

/* The copies' memory serves every search of the run. */
static bool reserve(queue *q, run_search *search, const surveyed_blocks *list) {
    if (search->originals)
        return true;
    uint64_t size = 0;
    for (uint32_t i = 0; i < list->count; i++)
        size += list->origins[i].is_exact ? 0 : copy_size(&list->blocks[i].shape);
    search->copies = queue_take(q, size);
    search->jobs = queue_take_host(q, list->count * sizeof *search->jobs);
    search->places = queue_take_host(q, list->count * sizeof *search->places);
    encode_block *originals = queue_take_host(q, list->count * sizeof *originals);
    if (queue_failed(q))
        return false;
    search->originals = memcpy(originals, list->blocks, list->count * sizeof *originals);
    return true;
}

static part_role role_of(const encode_block *block) {
    if (!block->shape.passes)
        return PART_DROPPED;
    const bool is_kept = block->shape.element != ELEMENT_FLOAT &&
                         (!cleanup_plane(&block->shape) || block->shape.element == ELEMENT_INT64 ||
                          block->shape.magnitude_planes > MOST_INTEGER_PLANES);
    return is_kept ? PART_KEPT : PART_SEARCHED;
}

static void set_part(search_part *part, job_lister *lister, uint32_t index, float share_of_weight) {
    const float nearly_all = 1 - 0x1p-10F, dearest = 2;
    const encode_block *block = &lister->list->blocks[index];
    const band_quantiser *quantiser =
        &lister->parameters->all_quantisers[lister->list->origins[index].quantiser];
    *part = (search_part){.source = block->source, .role = (uint8_t)role_of(block)};
    if (part->role != PART_SEARCHED)
        return;
    const uint32_t plane = cleanup_plane(&block->shape);
    const float scale = (float)(1U << plane);
    const float weight = share_of_weight * (block->weight > 0 ? block->weight : quantiser->weight);
    part->changed = lister->next_copy;
    lister->next_copy += copy_size(&block->shape);
    part->inverse_step = block->inverse_step / scale;
    part->step = scale / block->inverse_step;
    part->limit =
        nearly_all * (float)(INT64_C(1) << block->shape.magnitude_planes) / block->inverse_step;
    const double price =
        (is_of_luminance(lister->parameters, quantiser->number) ? lister->aim->price
                                                                : lister->aim->colour_price) /
        weight / scale / scale;
    part->price = (int32_t)(PRICE_ONE * (price < dearest ? price : dearest));
}

static void set_overlaps(search_job *job, const job_lister *lister, uint32_t band) {
    const uint32_t levels = lister->bands / 3;
    const uint32_t level = band ? levels - (band - 1) / 3 : levels;
    for (uint32_t is_down = 0; level && is_down < 2; is_down++)
        memcpy(job->overlaps[is_down],
               overlaps[job->element != ELEMENT_FLOAT][min_u32(level, TABULATED_LEVELS) - 1]
                       [job->orientation >> is_down & 1],
               sizeof job->overlaps[0]);
}

/* Whether this measurement takes the blocks. It leaves out the others. */
static bool takes_part(const job_lister *lister, job_place place, uint32_t parts) {
    const surveyed_blocks *list = lister->list;
    const bool is_taken =
        !lister->aim->is_sampling || pass_budget_samples(list->origins[place.first].place);
    for (uint32_t i = 0, at = place.first; lister->aim->is_sampling && i < parts;
         i++, at += place.spacing) {
        if (is_taken)
            forecast_add(&lister->aim->sample_sizes, &list->surveys[at],
                         lister->parameters->all_quantisers[list->origins[at].quantiser].lead);
        else
            list->blocks[at].shape.passes = 0;
    }
    return is_taken;
}

static void list_job(job_lister *lister, job_place place, uint32_t parts) {
    if (!takes_part(lister, place, parts))
        return;
    const encode_parameters *parameters = lister->parameters;
    run_search *search = lister->search;
    const encode_block *first = &lister->list->blocks[place.first];
    search_job *job = &search->jobs[search->count];
    *job = (search_job){.pitch = first->pitch,
                        .width = first->shape.width,
                        .height = first->shape.height,
                        .part_count = (uint8_t)parts,
                        .rounds = rounds[parameters->effort - 2],
                        .element = first->shape.element,
                        .orientation = first->shape.orientation,
                        .is_causal = (first->shape.style & GPUJ2K_CAUSAL) != 0,
                        .is_ht = parameters->is_ht};
    /* Moving the colours' errors into the luminance suits PSNR, but not eyes. */
    const bool mixes =
        parts == COLOURS && parameters->tune != GPUJ2K_TUNE_VISUAL && !parameters->raised_planes;
    set_overlaps(job, lister, lister->list->origins[place.first].quantiser % lister->bands);
    bool is_wanted = false;
    for (uint32_t i = 0; i < parts; i++) {
        const bool is_reversible = job->element != ELEMENT_FLOAT;
        set_part(&job->parts[i], lister, place.first + i * place.spacing,
                 mixes ? colour_rules[is_reversible][i].weight : 1);
        if (mixes)
            memcpy(job->parts[i].follows, colour_rules[is_reversible][i].follows,
                   sizeof job->parts[i].follows);
        is_wanted |= job->parts[i].role == PART_SEARCHED;
    }
    search->places[search->count] = place;
    search->count += is_wanted;
}

/* A tile's blocks lie component by component, and those of the colour transform alike. The first
 * of those has the first quantisers. */
static uint32_t luminance_blocks_from(const job_lister *lister, uint32_t first) {
    uint32_t end = first;
    while (is_colour_component(lister->parameters, 0) && end < lister->list->count &&
           lister->list->origins[end].quantiser < lister->bands)
        end++;
    return end - first;
}

void search_list(queue *q, run_search *search, const surveyed_blocks *list,
                 const encode_parameters *parameters, search_aim *aim) {
    if (!reserve(q, search, list))
        return;
    job_lister lister = {search,
                         list,
                         parameters,
                         aim,
                         3U * parameters->file.coding.components[0].style->levels + 1,
                         search->copies};
    for (uint32_t first = 0, end; first < list->count; first = end) {
        const uint32_t spacing = luminance_blocks_from(&lister, first);
        end = first + max_u32(COLOURS * spacing, 1);
        if (list->origins[first].is_exact)
            continue;
        for (uint32_t i = 0; i < max_u32(spacing, 1); i++)
            list_job(&lister, (job_place){first + i, spacing}, spacing ? COLOURS : 1);
    }
}

void search_adopt(run_search *search, const surveyed_blocks *list,
                  const encode_parameters *parameters, const pass_budget *budget) {
    for (uint32_t j = 0; j < search->count; j++)
        for (uint32_t i = 0; i < search->jobs[j].part_count; i++) {
            const search_part *part = &search->jobs[j].parts[i];
            if (part->role != PART_SEARCHED)
                continue;
            const uint32_t at = search->places[j].first + i * search->places[j].spacing;
            encode_block *block = &list->blocks[at];
            block->source = part->changed;
            block->pitch = block->shape.width;
            block->shape.element = (uint8_t)copy_element(block->shape.element);
            pass_budget_refit(budget, parameters, list, at,
                              index_length(search->results[j].largest[i], block->shape.element,
                                           block->inverse_step),
                              cleanup_plane(&block->shape));
        }
    search->count = 0;
}

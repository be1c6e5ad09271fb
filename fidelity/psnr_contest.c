#include "fidelity/psnr_contest.h"

#include "encoder/rate/steps.h"
#include "encoder/search/aim.h"
#include "fidelity/psnr.h"

typedef struct {
    const chunk *work;
    size_t count; /* of each array */
    draft *best;
    bool *is_out_of_reach;
    draft *fresh; /* the drafts as they came, which hold no memory */
    /* Of one round. */
    draft *rivals;
    bool *rival_is_out_of_reach;
    size_t *places; /* of the rivals' images */
} psnr_contests;

static bool is_contested(const draft *file) {
    const encode_parameters *parameters = &file->job.parameters;
    return search_is_wanted(parameters) && final_goal(parameters)->error > 0;
}

static void start_at_effort(draft *file, const draft *fresh, uint32_t effort) {
    draft_init(file, &fresh->job, fresh->payer.budget);
    file->destination = fresh->destination;
    file->has_fallback = fresh->has_fallback;
    file->job.parameters.effort = effort;
}

/* A draft shares its job's quantisers, which the next one must find as they were. */
static void run_drafts(const chunk *work, draft *drafts, bool *is_out_of_reach, size_t count) {
    if (count && !queue_failed(work->q))
        meet_psnrs(work, drafts, is_out_of_reach, count);
    for (size_t i = 0; i < count; i++)
        steps_scale(&drafts[i].job.parameters, 0);
}

/* Where a cap keeps either file from the target, the better image wins. A rival that fails stands,
 * so that no file depends on the memory that there was. */
static bool wins(const draft *rival, const draft *best) {
    const double goal = final_goal(&best->job.parameters)->error;
    if (draft_has_failed(rival))
        return true;
    if (rival->error <= goal && best->error <= goal)
        return rival->job.state.bytes < best->job.state.bytes;
    return rival->error < best->error;
}

static void challenge(const psnr_contests *all, uint32_t effort) {
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        const draft *fresh = &all->fresh[i];
        if (!is_contested(fresh) || fresh->job.parameters.effort < effort ||
            draft_has_failed(&all->best[i]))
            continue;
        start_at_effort(&all->rivals[count], fresh, effort);
        draft_withhold(&all->rivals[count]);
        all->places[count++] = i;
    }
    run_drafts(all->work, all->rivals, all->rival_is_out_of_reach, count);
    for (size_t i = 0; i < count; i++) {
        const size_t place = all->places[i];
        if (!queue_failed(all->work->q) && wins(&all->rivals[i], &all->best[place])) {
            draft_move(&all->best[place], &all->rivals[i]);
            all->is_out_of_reach[place] = all->rival_is_out_of_reach[i];
        }
        draft_free(&all->rivals[i]);
    }
}

/* A winner that was too large to keep is made once more, for the caller's sink. */
static void remake_if_dropped(const psnr_contests *all, size_t place) {
    draft *winner = &all->best[place];
    if (!is_contested(&all->fresh[place]) || !winner->is_delivered || draft_has_failed(winner))
        return;
    const uint32_t effort = winner->job.parameters.effort;
    draft_free(winner);
    start_at_effort(winner, &all->fresh[place], effort);
    run_drafts(all->work, winner, &all->is_out_of_reach[place], 1);
}

static void run_efforts(const psnr_contests *all) {
    for (size_t i = 0; i < all->count; i++) {
        all->fresh[i] = all->best[i];
        if (is_contested(&all->best[i])) {
            all->best[i].job.parameters.effort = 1;
            draft_withhold(&all->best[i]);
        }
    }
    run_drafts(all->work, all->best, all->is_out_of_reach, all->count);
    for (uint32_t effort = 2; effort <= MOST_EFFORT; effort++)
        challenge(all, effort);
    for (size_t i = 0; i < all->count; i++)
        remake_if_dropped(all, i);
}

void contest_psnrs(const chunk *work, draft *drafts, bool *is_out_of_reach, size_t count) {
    size_t first = 0;
    while (first < count && !is_contested(&drafts[first]))
        first++;
    if (first == count) {
        meet_psnrs(work, drafts, is_out_of_reach, count);
        return;
    }
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    const psnr_contests all = {work,
                               count,
                               drafts,
                               is_out_of_reach,
                               arena_take(&memory, count * sizeof(draft), &why),
                               arena_take(&memory, count * sizeof(draft), &why),
                               arena_take(&memory, count * sizeof(bool), &why),
                               arena_take(&memory, count * sizeof(size_t), &why)};
    if (all.fresh && all.rivals && all.rival_is_out_of_reach && all.places)
        run_efforts(&all);
    else
        queue_fail(work->q, &why);
    arena_release(&memory);
}

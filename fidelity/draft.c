#include "fidelity/draft.h"

static int keep_bytes(void *user, uint64_t offset, const void *from, size_t size) {
    draft *file = user;
    byte_list *bytes = &file->bytes;
    const size_t more = offset + size - min_u64(offset + size, bytes->count);
    if (!list_reserve_against(&file->payer, bytes, more, &file->why))
        return -1;
    bytes->count += more;
    memcpy(bytes->items + offset, from, size);
    return 0;
}

static int drop_bytes(void *user, uint64_t offset, const void *from, size_t size) {
    (void)user, (void)offset, (void)from, (void)size;
    return 0;
}

void draft_init(draft *file, const encode_job *job, memory_budget *budget) {
    *file = (draft){.job = *job,
                    .payer = {.supplier = &heap_supplier, .budget = budget},
                    .destination = job->sink};
    file->job.sink = (gpuj2k_sink){.user = file, .write_at = keep_bytes};
}

void draft_init_counting(draft *file, const encode_job *job) {
    draft_init(file, job, NULL);
    file->job.sink.write_at = drop_bytes;
}

void draft_move(draft *to, draft *from) {
    draft_free(to);
    *to = *from;
    if (to->job.sink.user == from)
        to->job.sink.user = to;
    *from = (draft){0};
}

void draft_withhold(draft *file) { file->destination = (gpuj2k_sink){.write_at = drop_bytes}; }

bool draft_has_failed(const draft *file) {
    return failed(&file->why) || failed(&file->job.state.why);
}

/* The draft's own error comes first, since it may be why the encoder could not write. */
void draft_publish(draft *file, encode_job *job) {
    diagnosis *why = &job->state.why;
    diagnosis_merge(why, &file->why);
    diagnosis_merge(why, &file->job.state.why);
    if (file->is_delivered)
        job->state.bytes = file->job.state.bytes;
    if (failed(why) || file->is_delivered)
        return;
    const uint64_t size = file->job.state.bytes;
    const bool fits = sink_holds(&job->sink, size, why);
    if (!fits || sink_write(&job->sink, 0, file->bytes.items, size, why))
        job->state.bytes = size;
}

void draft_free(draft *file) {
    list_free(&file->bytes);
    arena_release(&file->payer);
}

/* A draft is a file that is kept in host memory until it has been checked. It has a copy of the
 * job, so that the caller's own is untouched if the chunk must run again. */
#ifndef FIDELITY_DRAFT_H
#define FIDELITY_DRAFT_H

#include "encoder/transform.h"

typedef struct {
    encode_job job; /* whose sink is `bytes` */
    byte_list bytes;
    arena payer;
    gpuj2k_sink destination; /* the caller's */
    bool has_fallback;       /* another job can take its place */
    bool is_delivered; /* it was too large to keep, and has gone to the caller's sink already */
    double error;      /* of its last layer with a PSNR target, once that is settled */
    diagnosis why;     /* of all work on it but the encoder's */
} draft;

/* Only draft_move may move a draft afterwards. */
void draft_init(draft *file, const encode_job *job, memory_budget *budget);
/* Likewise, for one that keeps nothing, and only leaves its size in its job's state. */
void draft_init_counting(draft *file, const encode_job *job);
/* For a draft whose encoder is closed. What `to` held is freed, and `from` is left empty. */
void draft_move(draft *to, draft *from);
/* If it is too large to keep, it will be counted and dropped, and not go to the caller's sink. */
void draft_withhold(draft *file);
bool draft_has_failed(const draft *file);
/* Gives the caller's job the draft's outcome, and its sink the bytes. */
void draft_publish(draft *file, encode_job *job);
void draft_free(draft *file);

static inline size_t codestream_start(const file_plan *plan) {
    return plan->box_bytes ? plan->box_bytes + CODESTREAM_BOX_HEADER : 0;
}

/* The same chunk with other jobs, which keeps the callers' streams waiting: the pixels will be read
 * again. */
static inline chunk chunk_of_drafts(const chunk *work, job_state *const *jobs, size_t count) {
    chunk own = *work;
    own.jobs = jobs;
    own.count = count;
    own.queue_bit = 0;
    return own;
}

#endif

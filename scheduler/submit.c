#include "scheduler/submit.h"

#include "base/sized.h"
#include "scheduler/codec.h"

static cuda_place place_of(const gpuj2k_codec *codec) { return codec_rules(codec).reach.place; }

static void discard(gpuj2k_batch *batch) {
    cuda_mark_destroy(place_of(batch->codec), batch->fence.mark);
    batch_free(batch);
}

static bool mark_callers_stream(gpuj2k_batch *batch, diagnosis *why) {
    stream_checks *checks = &batch->codec->callers_streams;
    pixel_fence *fence = &batch->fence;
    const stream_check next = stream_check_join(checks, fence->stream);
    const bool works = next == STREAM_WAS_IDLE ||
                       cuda_mark_stream(place_of(batch->codec), fence->stream, &fence->mark, why);
    if (next == STREAM_ASK_FOR_ALL)
        stream_check_answer(checks, works && !fence->mark);
    return works;
}

static bool follow_workers(gpuj2k_batch *batch, diagnosis *why) {
    const uint32_t busy = fence_await(&batch->fence);
    const worker *members = batch->codec->workers.cuda.members;
    for (uint32_t i = 0; i < CUDA_WORKERS; i++)
        if ((busy >> i & 1) && !cuda_stream_follow(batch->fence.stream, members[i].q, why))
            return false;
    return true;
}

gpuj2k_batch *prepare_batch(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                            size_t count, diagnosis *why) {
    job_rules rules = codec_rules(codec);
    gpuj2k_batch *batch =
        codec_is_usable(codec, why) ? batch_create(steps, jobs, count, &rules, why) : NULL;
    if (!batch)
        return NULL;
    batch->codec = codec;
    const bool needs_cuda = batch->has_device_pixels || codec->config.backend == GPUJ2K_CUDA;
    for (size_t i = 0; i < count; i++) /* for those that never reach a worker */
        batch->tickets[i].job->backend = needs_cuda ? GPUJ2K_CUDA : GPUJ2K_CPU;
    return batch;
}

void enqueue_batch(gpuj2k_batch *batch) {
    codec_note_work(batch->codec, batch->whole.cost);
    workers_add_batch(&batch->codec->workers, batch);
}

/* A caller who waits for the end needs no ordering of its stream after the jobs. */
static gpuj2k_batch *start_batch(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                                 size_t count, void *stream, bool will_wait, diagnosis *why) {
    gpuj2k_batch *batch = prepare_batch(codec, steps, jobs, count, why);
    if (!batch)
        return NULL;
    if (batch->has_device_pixels) {
        batch->fence.stream = stream;
        batch->fence.is_awaited = !will_wait;
        if (!codec_require_cuda(codec, why) || !mark_callers_stream(batch, why)) {
            discard(batch);
            return NULL;
        }
    }
    enqueue_batch(batch);
    if (!batch->fence.is_awaited || follow_workers(batch, why))
        return batch;
    gpuj2k_batch_destroy(batch);
    return NULL;
}

gpuj2k_status submit_batch(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                           size_t count, void *stream, gpuj2k_batch **batch,
                           gpuj2k_report *report) {
    diagnosis why = {0};
    if (batch)
        *batch = NULL;
    if (codec && batch && (jobs || !count))
        *batch = start_batch(codec, steps, jobs, count, stream, false, &why);
    else
        record_error(&why, GPUJ2K_E_ARGUMENT, "a batch needs a codec, its jobs and a place to go");
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

static gpuj2k_status report_job(const gpuj2k_batch *batch, size_t index, gpuj2k_report *report) {
    const job_state *job = batch->tickets[index].job;
    return diagnosis_report(&job->why, job->backend, job->bytes, report);
}

gpuj2k_status submit_and_wait(gpuj2k_codec *codec, const pipeline *steps, const void *job,
                              void *stream, gpuj2k_report *report) {
    diagnosis why = {0};
    if (!job) {
        record_error(&why, GPUJ2K_E_ARGUMENT, "the job is NULL");
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    }
    gpuj2k_codec *temporary = NULL;
    const gpuj2k_config config = {.struct_size = sizeof config, .backend = GPUJ2K_CPU};
    gpuj2k_status status = codec ? GPUJ2K_OK : gpuj2k_codec_create(&config, &temporary, report);
    if (status != GPUJ2K_OK)
        return status;
    gpuj2k_batch *batch = start_batch(codec ? codec : temporary, steps, job, 1, stream, true, &why);
    if (batch) {
        (void)batch_await(batch, -1);
        status = report_job(batch, 0, report);
        discard(batch);
    } else {
        status = diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    }
    gpuj2k_codec_destroy(temporary);
    return status;
}

static bool is_usable(const gpuj2k_batch *batch) {
    diagnosis ignored = {0};
    return batch && codec_is_usable(batch->codec, &ignored);
}

static bool has_job(const gpuj2k_batch *batch, size_t index, diagnosis *why) {
    if (!batch || index >= batch->count)
        return fail(why, GPUJ2K_E_ARGUMENT, "the batch has no image %zu", index);
    return codec_is_usable(batch->codec, why);
}

gpuj2k_status gpuj2k_batch_wait(gpuj2k_batch *batch, int32_t timeout_ms) {
    if (!is_usable(batch))
        return GPUJ2K_E_ARGUMENT;
    if (!batch_await(batch, timeout_ms))
        return GPUJ2K_PENDING;
    gpuj2k_status worst = GPUJ2K_OK;
    for (size_t i = 0; i < batch->count && worst >= 0; i++)
        if (batch->tickets[i].job->why.status != GPUJ2K_OK)
            worst = batch->tickets[i].job->why.status;
    return worst;
}

gpuj2k_status gpuj2k_batch_report(const gpuj2k_batch *batch, size_t index, gpuj2k_report *report) {
    diagnosis why = {0};
    if (has_job(batch, index, &why) && !batch_await(batch->tickets[index].batch, 0))
        why.status = GPUJ2K_PENDING;
    return why.status ? diagnosis_report(&why, GPUJ2K_AUTO, 0, report)
                      : report_job(batch, index, report);
}

gpuj2k_status gpuj2k_job_wait(gpuj2k_batch *batch, size_t index, int32_t timeout_ms,
                              gpuj2k_report *report) {
    diagnosis why = {0};
    if (has_job(batch, index, &why) && !batch_await_job(batch, index, timeout_ms))
        why.status = GPUJ2K_PENDING;
    return why.status ? diagnosis_report(&why, GPUJ2K_AUTO, 0, report)
                      : report_job(batch, index, report);
}

gpuj2k_status gpuj2k_batch_on_job_end(gpuj2k_batch *batch, gpuj2k_job_ended *callback, void *user) {
    return is_usable(batch) && callback && batch_set_callback(batch, callback, user)
               ? GPUJ2K_OK
               : GPUJ2K_E_ARGUMENT;
}

gpuj2k_status gpuj2k_job_cancel(gpuj2k_batch *batch, size_t index) {
    diagnosis why = {0};
    if (has_job(batch, index, &why))
        workers_cancel(&batch->codec->workers, &batch->tickets[index]);
    return why.status;
}

/* From the last to the first, so that no worker that this frees takes another of them. */
void gpuj2k_batch_cancel(gpuj2k_batch *batch) {
    for (size_t left = is_usable(batch) ? batch->count : 0; left; left--)
        workers_cancel(&batch->codec->workers, &batch->tickets[left - 1]);
}

void gpuj2k_batch_destroy(gpuj2k_batch *batch) {
    if (!is_usable(batch))
        return;
    (void)batch_await(batch, -1);
    discard(batch);
}

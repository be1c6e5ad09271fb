#include "core/batch.h"

#include <stdlib.h>

#include "core/checked.h"
#include "core/codec_state.h"
#include "core/cuda.h"
#include "core/sized.h"

static bool prepare_jobs(gpuj2k_batch *batch, const void *described, diagnosis *why) {
    batch->codec->checked_page = 0;
    batch->jobs = arena_take_zeroed(&batch->memory, batch->count, batch->steps->job_size, why);
    for (size_t i = 0; batch->jobs && i < batch->count; i++) {
        job_state *job = batch_job(batch, i);
        batch->steps->prepare(job, sized_item(described, i), batch->codec, &batch->memory);
        if (job->has_device_pixels && batch->codec->config.backend == GPUJ2K_CPU)
            record_error(&job->why, GPUJ2K_E_ARGUMENT, "a CPU codec cannot reach device pixels");
        if (failed(&job->why))
            job->samples = 0;
        else
            batch->has_device_pixels |= job->has_device_pixels;
        batch->samples = checked_add(batch->samples, job->samples);
        batch->cpu_seconds += codec_cpu_seconds(batch->codec, job->samples, job->is_ht);
    }
    return batch->jobs != NULL;
}

static bool mark_caller_stream(gpuj2k_batch *batch, void *stream, diagnosis *why) {
    if (!batch->has_device_pixels)
        return true;
    if (codec_require_cuda(batch->codec, why))
        batch->caller_mark = cuda_mark_create(batch->codec->config.device, stream, why);
    return batch->caller_mark != NULL;
}

static void free_batch(gpuj2k_batch *batch) {
    cuda_mark_destroy(batch->caller_mark);
    arena_release(&batch->memory);
    free(batch);
}

static gpuj2k_batch *start_batch(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                                 size_t count, void *stream, diagnosis *why) {
    if (!codec_is_usable(codec, why))
        return NULL;
    gpuj2k_batch *batch = malloc(sizeof *batch);
    if (!batch) {
        (void)fail_memory(why);
        return NULL;
    }
    *batch = (gpuj2k_batch){
        .codec = codec, .steps = steps, .memory = {.supplier = &heap_supplier}, .count = count};
    if (!prepare_jobs(batch, jobs, why) || !mark_caller_stream(batch, stream, why)) {
        free_batch(batch);
        return NULL;
    }
    codec_note_submission(codec, batch->cpu_seconds);
    lanes_add_batch(&codec->lanes, batch);
    if (!batch->has_device_pixels || lanes_order_stream(&codec->lanes, batch, stream, why))
        return batch;
    gpuj2k_batch_destroy(batch);
    return NULL;
}

gpuj2k_status batch_submit(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                           size_t count, void *stream, gpuj2k_batch **batch,
                           gpuj2k_report *report) {
    diagnosis why = {0};
    if (!codec || !batch || (count && !jobs))
        record_error(&why, GPUJ2K_E_ARGUMENT, "a batch needs a codec, its jobs and a place to go");
    if (batch)
        *batch = failed(&why) ? NULL : start_batch(codec, steps, jobs, count, stream, &why);
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

gpuj2k_status batch_run_one(gpuj2k_codec *codec, const pipeline *steps, const void *job,
                            gpuj2k_report *report) {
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
    gpuj2k_batch *batch = start_batch(codec ? codec : temporary, steps, job, 1, NULL, &why);
    if (batch) {
        (void)gpuj2k_batch_wait(batch, -1);
        status = gpuj2k_batch_report(batch, 0, report);
    } else {
        status = diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    }
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(temporary);
    return status;
}

gpuj2k_status gpuj2k_batch_wait(gpuj2k_batch *batch, int32_t timeout_ms) {
    diagnosis why = {0};
    if (!batch || !codec_is_usable(batch->codec, &why))
        return GPUJ2K_E_ARGUMENT;
    if (!lanes_await_batch(&batch->codec->lanes, batch, timeout_ms))
        return GPUJ2K_PENDING;
    gpuj2k_status worst = GPUJ2K_OK;
    for (size_t i = 0; i < batch->count && worst >= 0; i++)
        if (batch_job(batch, i)->why.status != GPUJ2K_OK)
            worst = batch_job(batch, i)->why.status;
    return worst;
}

gpuj2k_status gpuj2k_batch_report(const gpuj2k_batch *batch, size_t index, gpuj2k_report *report) {
    diagnosis why = {0};
    if (!batch || index >= batch->count)
        record_error(&why, GPUJ2K_E_ARGUMENT, "the batch has no image %zu", index);
    else if (codec_is_usable(batch->codec, &why) &&
             !lanes_await_batch(&batch->codec->lanes, batch, 0))
        why.status = GPUJ2K_PENDING;
    if (why.status != GPUJ2K_OK)
        return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
    const job_state *job = batch_job(batch, index);
    return diagnosis_report(&job->why, job->backend, job->bytes, report);
}

void gpuj2k_batch_destroy(gpuj2k_batch *batch) {
    diagnosis why = {0};
    if (!batch || !codec_is_usable(batch->codec, &why))
        return;
    lanes_await_batch(&batch->codec->lanes, batch, -1);
    free_batch(batch);
}

#include "scheduler/codec.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/sized.h"

enum { MOST_THREADS = 4096 };

thread_pool *codec_pool(const gpuj2k_codec *codec) {
    return codec && codec->process == getpid() ? codec->pool : NULL;
}

gpuj2k_cpu_level codec_cpu_level(const gpuj2k_codec *codec) {
    return cpu_level_for(codec ? (gpuj2k_cpu_level)codec->config.cpu_level : GPUJ2K_CPU_BEST);
}

job_rules codec_rules(const gpuj2k_codec *codec) {
    if (!codec)
        return (job_rules){.limits = limits_of(&(gpuj2k_config){0})};
    const queue_setup *setup = &codec->workers.setup;
    return (job_rules){limits_of(&codec->config),
                       {.place = {setup->device, setup->context},
                        .has_device = codec->config.backend != GPUJ2K_CPU}};
}

queue *codec_swap_wavelet_queue(gpuj2k_codec *codec, queue *idle) {
    return __atomic_exchange_n(&codec->wavelet_queue, idle, __ATOMIC_ACQ_REL);
}

bool codec_is_usable(const gpuj2k_codec *codec, diagnosis *why) {
    return codec->process == getpid() ||
           fail(why, GPUJ2K_E_ARGUMENT, "the codec was made before a fork: make one in the child");
}

static void *start_cuda(void *argument) {
    gpuj2k_codec *codec = argument;
    worker_set *set = &codec->workers;
    const uint64_t limit = codec->config.max_device_bytes;
    diagnosis why = {0};
    uint64_t free_bytes;
    const bool works = cuda_start_device(codec_rules(codec).reach.place, &free_bytes, &why) &&
                       workers_add_cuda(set, limit ? limit : free_bytes / 2, &why);
    pthread_mutex_lock(&set->lock);
    codec->cuda_failure = why;
    workers_set_cuda_state(set, works ? CUDA_READY : CUDA_UNAVAILABLE);
    pthread_mutex_unlock(&set->lock);
    return NULL;
}

/* This and the next are called with the workers' lock held. */
static bool launch_starter(gpuj2k_codec *codec) {
    if (!codec->has_starter && thread_start(&codec->starter, start_cuda, codec)) {
        codec->has_starter = true;
        workers_set_cuda_state(&codec->workers, CUDA_STARTING);
    }
    return codec->has_starter;
}

static void start_cuda_if_it_pays(gpuj2k_codec *codec, uint64_t cost) {
    if (codec->config.backend == GPUJ2K_AUTO && cost / pool_threads(codec->pool) >= CUDA_START_TIME)
        (void)launch_starter(codec);
}

/* The state is stored atomically, so that once it is final, callers need not take the lock. */
static cuda_state state_of_cuda(const gpuj2k_codec *codec) {
    return __atomic_load_n(&codec->workers.cuda_state, __ATOMIC_ACQUIRE);
}

bool codec_require_cuda(gpuj2k_codec *codec, diagnosis *why) {
    worker_set *set = &codec->workers;
    if (state_of_cuda(codec) == CUDA_READY)
        return true;
    pthread_mutex_lock(&set->lock);
    if (!launch_starter(codec))
        (void)fail_thread(why);
    while (set->cuda_state == CUDA_STARTING)
        pthread_cond_wait(&set->changed, &set->lock);
    diagnosis_merge(why, &codec->cuda_failure);
    pthread_mutex_unlock(&set->lock);
    return !failed(why);
}

bool codec_awaits_cuda(gpuj2k_codec *codec) {
    diagnosis ignored = {0};
    return state_of_cuda(codec) != CUDA_UNUSED && codec_require_cuda(codec, &ignored);
}

void codec_note_work(gpuj2k_codec *codec, uint64_t cost) {
    if (codec->config.backend != GPUJ2K_AUTO || state_of_cuda(codec) != CUDA_UNUSED)
        return;
    pthread_mutex_lock(&codec->workers.lock);
    codec->submitted_cost = checked_add(codec->submitted_cost, cost);
    start_cuda_if_it_pays(codec, codec->submitted_cost);
    pthread_mutex_unlock(&codec->workers.lock);
}

void gpuj2k_codec_expect(gpuj2k_codec *codec, uint64_t samples, uint32_t coding_flags) {
    diagnosis why = {0};
    if (!codec || !codec_is_usable(codec, &why))
        return;
    pthread_mutex_lock(&codec->workers.lock);
    start_cuda_if_it_pays(codec, job_cost(samples, 0, coding_flags & GPUJ2K_HT));
    pthread_mutex_unlock(&codec->workers.lock);
}

static bool read_config(gpuj2k_config *config, const gpuj2k_config *theirs, diagnosis *why) {
    if (!sized_read(config, sizeof *config, theirs, "gpuj2k_config", why))
        return false;
    if (config->backend > GPUJ2K_CUDA || config->cpu_level > GPUJ2K_CPU_AVX512 || config->reserved)
        return fail(why, GPUJ2K_E_ARGUMENT, "gpuj2k_config has an unknown back end or CPU level");
    if (config->reserved_too)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "gpuj2k_config sets a field of a later release");
    return config->threads <= MOST_THREADS ||
           fail(why, GPUJ2K_E_ARGUMENT, "a codec has at most %d threads", MOST_THREADS);
}

static bool start_codec(gpuj2k_codec *codec, diagnosis *why) {
    const gpuj2k_config *config = &codec->config;
    const bool needs_defaults = !config->threads || !config->max_host_bytes;
    const gpuj2k_machine machine = needs_defaults ? cpu_machine() : (gpuj2k_machine){0};
    codec->pool = pool_create(config->threads ? config->threads : machine.threads);
    const queue_setup setup = {
        .pool = codec->pool,
        .cpu_level = (gpuj2k_cpu_level)config->cpu_level,
        .device = config->device,
        .context = config->backend == GPUJ2K_CPU ? NULL : cuda_callers_context(config->device),
        .priority = config->stream_priority};
    const uint64_t host_bytes =
        config->max_host_bytes ? config->max_host_bytes : machine.memory_bytes / 2;
    const bool needs_cuda = config->backend == GPUJ2K_CUDA;
    return workers_init(&codec->workers, &setup, host_bytes, !needs_cuda, why) &&
           (codec->pool || fail_memory(why)) && (!needs_cuda || codec_require_cuda(codec, why));
}

static gpuj2k_codec *make_codec(const gpuj2k_config *config, diagnosis *why) {
    gpuj2k_codec *codec = calloc(1, sizeof *codec);
    if (!codec) {
        (void)fail_memory(why);
        return NULL;
    }
    codec->config = *config;
    codec->process = getpid();
    codec->wavelet_memory.limit = UINT64_MAX;
    stream_checks_init(&codec->callers_streams);
    if (start_codec(codec, why))
        return codec;
    gpuj2k_codec_destroy(codec);
    return NULL;
}

gpuj2k_status gpuj2k_codec_create(const gpuj2k_config *config, gpuj2k_codec **codec,
                                  gpuj2k_report *report) {
    diagnosis why = {0};
    gpuj2k_config ours = {0};
    if (!codec)
        record_error(&why, GPUJ2K_E_ARGUMENT, "there is nowhere to put the codec");
    else
        *codec = read_config(&ours, config, &why) ? make_codec(&ours, &why) : NULL;
    return diagnosis_report(&why, failed(&why) ? GPUJ2K_AUTO : (gpuj2k_backend)ours.backend, 0,
                            report);
}

void gpuj2k_codec_destroy(gpuj2k_codec *codec) {
    diagnosis why = {0};
    if (!codec || !codec_is_usable(codec, &why))
        return;
    if (codec->has_starter)
        pthread_join(codec->starter, NULL);
    workers_destroy(&codec->workers);
    queue_destroy(codec->wavelet_queue);
    pool_destroy(codec->pool);
    stream_checks_destroy(&codec->callers_streams);
    free(codec);
}

void gpuj2k_codec_trim(gpuj2k_codec *codec) {
    diagnosis why = {0};
    if (!codec || !codec_is_usable(codec, &why))
        return;
    queue_destroy(codec_swap_wavelet_queue(codec, NULL));
    workers_trim(&codec->workers);
}

static bool can_pin(const gpuj2k_codec *codec, const void *data, diagnosis *why) {
    if (!codec || !data)
        return fail(why, GPUJ2K_E_ARGUMENT, "pinning needs a codec and memory");
    return codec_is_usable(codec, why) && (state_of_cuda(codec) == CUDA_READY ||
                                           fail(why, GPUJ2K_E_DEVICE, "CUDA has not started"));
}

gpuj2k_status gpuj2k_codec_pin(gpuj2k_codec *codec, void *data, size_t size) {
    diagnosis why = {0};
    if (can_pin(codec, data, &why))
        (void)cuda_pin(codec_rules(codec).reach.place, data, size, &why);
    return why.status;
}

gpuj2k_status gpuj2k_codec_unpin(gpuj2k_codec *codec, void *data) {
    diagnosis why = {0};
    if (can_pin(codec, data, &why))
        (void)cuda_unpin(codec_rules(codec).reach.place, data, &why);
    return why.status;
}

static uint64_t count_now(const uint64_t *count) {
    return __atomic_load_n(count, __ATOMIC_RELAXED);
}

gpuj2k_status gpuj2k_codec_usage(const gpuj2k_codec *codec, gpuj2k_usage *usage) {
    if (!codec)
        return GPUJ2K_E_ARGUMENT;
    const memory_budget *host = &codec->workers.memory.host, *wavelet = &codec->wavelet_memory,
                        *device = &codec->workers.memory.device;
    const gpuj2k_usage ours = {.threads = pool_threads(codec->pool),
                               .cpu_level = codec_cpu_level(codec),
                               .host_bytes = count_now(&host->held) + count_now(&wavelet->held),
                               .peak_host_bytes =
                                   count_now(&host->peak) + count_now(&wavelet->peak),
                               .device_bytes = count_now(&device->held),
                               .peak_device_bytes = count_now(&device->peak),
                               .has_touched_cuda = state_of_cuda(codec) != CUDA_UNUSED};
    return sized_write(usage, &ours, sizeof ours) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}

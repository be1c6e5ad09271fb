#include <stdlib.h>
#include <unistd.h>

#include "core/chunking.h"
#include "core/codec_state.h"
#include "core/cpu.h"
#include "core/cuda.h"
#include "core/sized.h"

enum { MOST_THREADS = 4096, DEVICE_PAGE_BYTES = 2 << 20 };

thread_pool *codec_pool(const gpuj2k_codec *codec) {
    return codec && codec->process == getpid() ? codec->pool : NULL;
}

gpuj2k_cpu_level codec_cpu_level(const gpuj2k_codec *codec) {
    return cpu_level_for(codec ? (gpuj2k_cpu_level)codec->config.cpu_level : GPUJ2K_CPU_BEST);
}

input_limits codec_limits(const gpuj2k_codec *codec) {
    const gpuj2k_config defaults = {0};
    return limits_of(codec ? &codec->config : &defaults);
}

/* Asking the driver about each of a thousand small images would slow their batch. Device memory
 * is mapped in large pages, so one answer serves all the images in one. */
bool codec_check_device_memory(gpuj2k_codec *codec, const void *address, diagnosis *why) {
    const uintptr_t page = (uintptr_t)address | (DEVICE_PAGE_BYTES - 1);
    if (codec->config.backend == GPUJ2K_CPU || page == codec->checked_page)
        return true;
    if (!cuda_check_pixels(codec->config.device, address, why))
        return false;
    codec->checked_page = page;
    return true;
}

bool codec_is_usable(const gpuj2k_codec *codec, diagnosis *why) {
    return codec->process == getpid() ||
           fail(why, GPUJ2K_E_ARGUMENT, "the codec was made before a fork: make one in the child");
}

static queue_setup setup_of(gpuj2k_codec *codec) {
    return (queue_setup){codec->pool,
                         &codec->lanes.host_budget,
                         &codec->lanes.device_budget,
                         (gpuj2k_cpu_level)codec->config.cpu_level,
                         codec->config.device,
                         &codec->lanes.bus};
}

static void *start_cuda(void *argument) {
    gpuj2k_codec *codec = argument;
    diagnosis *why = &codec->cuda_failure;
    uint64_t free_bytes;
    bool works = cuda_start_device(codec->config.device, &free_bytes, why);
    if (works)
        codec->lanes.device_budget.limit =
            codec->config.max_device_bytes ? codec->config.max_device_bytes : free_bytes / 2;
    const queue_setup setup = setup_of(codec);
    for (uint32_t i = 0; works && i < CUDA_LANES; i++)
        works = lanes_add_queue(&codec->lanes, cuda_queue_create(&setup, why), why);
    lanes_set_cuda_state(&codec->lanes, works ? CUDA_READY : CUDA_UNAVAILABLE);
    return NULL;
}

static bool launch_starter(gpuj2k_codec *codec) {
    lanes_set_cuda_state(&codec->lanes, CUDA_STARTING);
    codec->has_tried_cuda = codec->has_starter = thread_start(&codec->starter, start_cuda, codec);
    if (!codec->has_starter)
        lanes_set_cuda_state(&codec->lanes, CUDA_UNUSED);
    return codec->has_starter;
}

static void join_starter(gpuj2k_codec *codec) {
    if (codec->has_starter)
        pthread_join(codec->starter, NULL);
    codec->has_starter = false;
}

bool codec_require_cuda(gpuj2k_codec *codec, diagnosis *why) {
    if (!codec->has_tried_cuda && !launch_starter(codec))
        return fail_thread(why);
    join_starter(codec);
    diagnosis_merge(why, &codec->cuda_failure);
    return !failed(why);
}

static void start_cuda_if_it_pays(gpuj2k_codec *codec, double cpu_seconds) {
    if (codec->config.backend == GPUJ2K_AUTO && !codec->has_tried_cuda &&
        cpu_seconds >= CUDA_START_SECONDS)
        (void)launch_starter(codec);
}

double codec_cpu_seconds(const gpuj2k_codec *codec, uint64_t samples, bool is_ht) {
    return estimate_cpu_seconds(samples, is_ht, pool_threads(codec->pool));
}

void codec_note_submission(gpuj2k_codec *codec, double cpu_seconds) {
    codec->submitted_seconds += cpu_seconds;
    start_cuda_if_it_pays(codec, codec->submitted_seconds);
}

void gpuj2k_codec_expect(gpuj2k_codec *codec, uint64_t samples, uint32_t coding_flags) {
    diagnosis why = {0};
    if (codec && codec_is_usable(codec, &why))
        start_cuda_if_it_pays(codec, codec_cpu_seconds(codec, samples, coding_flags & GPUJ2K_HT));
}

static bool read_config(gpuj2k_config *config, const gpuj2k_config *theirs, diagnosis *why) {
    if (!sized_read(config, sizeof *config, theirs, "gpuj2k_config", why))
        return false;
    if (config->backend > GPUJ2K_CUDA || config->cpu_level > GPUJ2K_CPU_AVX512 || config->reserved)
        return fail(why, GPUJ2K_E_ARGUMENT, "gpuj2k_config has an unknown back end or CPU level");
    return config->threads <= MOST_THREADS ||
           fail(why, GPUJ2K_E_ARGUMENT, "a codec has at most %d threads", MOST_THREADS);
}

static bool start_codec(gpuj2k_codec *codec, diagnosis *why) {
    const gpuj2k_config *config = &codec->config;
    codec->lanes.host_budget = (memory_budget){
        .limit = config->max_host_bytes ? config->max_host_bytes : cpu_memory_bytes() / 2,
        .name = GPUJ2K_LIMIT_HOST_BYTES};
    codec->lanes.device_budget.name = GPUJ2K_LIMIT_DEVICE_BYTES;
    codec->pool = pool_create(config->threads ? config->threads : cpu_usable_threads());
    if (!codec->pool)
        return fail_memory(why);
    if (config->backend == GPUJ2K_CUDA)
        return codec_require_cuda(codec, why);
    const queue_setup setup = setup_of(codec);
    return lanes_add_queue(&codec->lanes, cpu_queue_create(&setup, why), why);
}

static gpuj2k_codec *make_codec(const gpuj2k_config *config, diagnosis *why) {
    gpuj2k_codec *codec = calloc(1, sizeof *codec);
    if (!codec) {
        (void)fail_memory(why);
        return NULL;
    }
    codec->config = *config;
    codec->process = getpid();
    lanes_init(&codec->lanes);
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
    join_starter(codec);
    lanes_destroy(&codec->lanes);
    pool_destroy(codec->pool);
    free(codec);
}

gpuj2k_status gpuj2k_codec_usage(const gpuj2k_codec *codec, gpuj2k_usage *usage) {
    if (!codec)
        return GPUJ2K_E_ARGUMENT;
    const memory_budget *host = &codec->lanes.host_budget, *device = &codec->lanes.device_budget;
    const gpuj2k_usage ours = {.threads = pool_threads(codec->pool),
                               .cpu_level = codec_cpu_level(codec),
                               .host_bytes = __atomic_load_n(&host->held, __ATOMIC_RELAXED),
                               .peak_host_bytes = __atomic_load_n(&host->peak, __ATOMIC_RELAXED),
                               .device_bytes = __atomic_load_n(&device->held, __ATOMIC_RELAXED),
                               .peak_device_bytes =
                                   __atomic_load_n(&device->peak, __ATOMIC_RELAXED)};
    return sized_write(usage, &ours, sizeof ours) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}

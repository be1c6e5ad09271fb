#include "scheduler/forecast.h"

#include <math.h>

typedef struct {
    double per_sample, per_byte;     /* nanoseconds of one core, from the benchmark's cpu/ rows */
    double gpu_latency;              /* of a small image alone, from the single/ rows */
    double cores_per_multiprocessor; /* from the host/ rows */
} coder_figures;

static const coder_figures CODERS[2] = {{8, 84, 3.0 * MILLISECOND, 6},
                                        {3, 2, 0.4 * MILLISECOND, 1.5}};
static const double USUAL_BYTES_PER_SAMPLE = 0.4;
static const double LARGEST_COST = 0x1p48; /* three days, so that sums do not overflow */
/* Waking the pool for each stage, and the last code-block, which nobody can share. */
static const double CPU_LATENCY = 0.4 * MILLISECOND;
/* The cores also parse and copy for the GPU. Below this share of the work, they help more by that.
 */
static const double SMALLEST_CPU_SHARE = 0.5;

/* One chunk moves a guess by a small part of its error, since it may have met a busy machine or a
 * first allocation. The other back end's guess drifts back, so that it gets another chance. */
static const double LEARNING_RATE = 1.0 / 8, FORGETTING_RATE = 1.0 / 256;
static const double LARGEST_SURPRISE = 2, LARGEST_SLOWNESS = 32;

uint64_t job_cost(uint64_t samples, uint64_t coded_bytes, bool is_ht) {
    const double bytes =
        coded_bytes ? (double)coded_bytes : USUAL_BYTES_PER_SAMPLE * (double)samples;
    return (uint64_t)fmin(
        CODERS[is_ht].per_sample * (double)samples + CODERS[is_ht].per_byte * bytes, LARGEST_COST);
}

void forecast_init(forecast *model, uint32_t threads) {
    const backend_load idle = {.slowness = {{1, 1}, {1, 1}}};
    *model = (forecast){.threads = threads, .multiprocessors = 1, .cpu = idle, .cuda = idle};
}

static double cost_running(const backend_load *load) {
    return (double)load->running[SMALL].cost + (double)load->running[LARGE].cost;
}

/* A job shares the cores with the others, but has at least its own worker's. */
static double cpu_time(const forecast *model, size_class size, bool is_ht, double cost,
                       double others) {
    const double shared = fmin((cost + others) / model->threads, cost);
    return model->cpu.slowness[size][is_ht] * (shared + fmin(cost, CPU_LATENCY));
}

/* Small batches have streams that pass the large ones, so only their own class is in their way. */
static double cuda_time(const forecast *model, size_class size, bool is_ht, double cost) {
    const double cores = CODERS[is_ht].cores_per_multiprocessor * model->multiprocessors;
    const double ahead = (double)model->cuda.running[size].cost;
    return model->cuda.slowness[size][is_ht] * (CODERS[is_ht].gpu_latency + (ahead + cost) / cores);
}

/* On the CPU a job also delays those that run there, and that counts against it. Otherwise the CPU
 * would fill up until it was as slow as the GPU, and nobody would have gained. */
bool forecast_favours_cpu(const forecast *model, size_class size, bool is_ht, uint64_t cost,
                          uint64_t waiting_cost) {
    const double others = cost_running(&model->cpu);
    const double own = cpu_time(model, size, is_ht, (double)cost, others);
    const double delay = others > 0 ? own - cpu_time(model, size, is_ht, (double)cost, 0) : 0;
    const double on_gpu = cuda_time(model, size, is_ht, (double)waiting_cost);
    const double demand = (double)model->cuda.running[size].cost + (double)waiting_cost;
    const double cpu_supply = on_gpu * model->threads / model->cpu.slowness[size][is_ht];
    return own + delay < on_gpu && cpu_supply >= SMALLEST_CPU_SHARE * demand;
}

bool forecast_beats_cuda_start(const forecast *model, uint64_t cost) {
    return (cost_running(&model->cpu) + (double)cost) / model->threads < CUDA_START_TIME / 2.0;
}

void forecast_start(forecast *model, forecast_entry *entry) {
    const bool is_cuda = entry->backend == GPUJ2K_CUDA;
    const double cost = (double)entry->work.cost;
    backend_load *load = is_cuda ? &model->cuda : &model->cpu;
    entry->start = clock_now();
    entry->expected_time =
        is_cuda ? cuda_time(model, entry->size, entry->is_ht, cost)
                : cpu_time(model, entry->size, entry->is_ht, cost, cost_running(load));
    load->running[entry->size].samples += entry->work.samples;
    load->running[entry->size].cost += entry->work.cost;
    load->chunks[entry->size]++;
    if (is_cuda && entry->size == SMALL)
        model->last_small_start = entry->start;
}

static double within_factor(double value, double factor) {
    return fmax(fmin(value, factor), 1 / factor);
}

void forecast_end(forecast *model, const forecast_entry *entry, bool is_typical) {
    const bool is_cuda = entry->backend == GPUJ2K_CUDA;
    backend_load *load = is_cuda ? &model->cuda : &model->cpu;
    load->running[entry->size].samples -= entry->work.samples;
    load->running[entry->size].cost -= entry->work.cost;
    load->chunks[entry->size]--;
    if (!is_typical)
        return;
    const double time = (double)(clock_now() - entry->start);
    const double surprise = within_factor(time / (entry->expected_time + 1), LARGEST_SURPRISE);
    double *slowness = &load->slowness[entry->size][entry->is_ht];
    double *unused = &(is_cuda ? &model->cpu : &model->cuda)->slowness[entry->size][entry->is_ht];
    *slowness = within_factor(*slowness * (1 + (surprise - 1) * LEARNING_RATE), LARGEST_SLOWNESS);
    *unused -= fmax(*unused - 1, 0) * FORGETTING_RATE;
    if (is_cuda && entry->size == SMALL)
        model->small_chunk_time = (uint64_t)((double)model->small_chunk_time * (1 - LEARNING_RATE) +
                                             entry->expected_time * surprise * LEARNING_RATE);
}

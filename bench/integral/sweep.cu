/* Times gpuj2k_integral on squares of bytes with each block shape, beside the older methods, NPP
 * and a device copy of as many bytes as the table must read and write. Every table is checked. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#ifdef HAS_NPP
#include <nppi_statistics_functions.h>
#endif

#include "bench/integral/older.cuh"
#include "gpuj2k/metrics.h"
#include "kit/random.h"

constexpr uint32_t SMALLEST_SIDE = 512, LARGEST_SIDE = 8192, REPEATS = 10, PASSES = 5;
constexpr size_t MOST_SAMPLES = size_t{LARGEST_SIDE} * LARGEST_SIDE;

struct workbench {
    uint8_t *image;
    int64_t *table, *expected;
    uint32_t *between[2]; /* one allocation, which is also the scratch */
    uint32_t *mismatches;
    uint32_t side;
};

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "gpuj2k-bench-integral: %s\n", what);
    exit(EXIT_FAILURE);
}

static void check(cudaError_t result) {
    require(result == cudaSuccess, cudaGetErrorString(result));
}

static float microseconds_of(const std::function<void()> &work) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    float passes[PASSES];
    for (float &milliseconds : passes) {
        check(cudaEventRecord(start));
        for (uint32_t i = 0; i < REPEATS; i++)
            work();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&milliseconds, start, end));
    }
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(end));
    std::sort(passes, passes + PASSES);
    return 1000 * passes[PASSES / 2] / REPEATS;
}

enum table_form { AS_OURS, TRANSPOSED, BORDERED_32_BIT };

static __global__ void count_mismatches(workbench on, table_form form) {
    const size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, side = on.side;
    const int64_t expected = on.expected[y * side + x];
    const auto *words = reinterpret_cast<const uint32_t *>(on.table);
    if (form == BORDERED_32_BIT
            ? words[(y + 1) * (side + 1) + x + 1] != static_cast<uint32_t>(expected)
            : on.table[form == TRANSPOSED ? x * side + y : y * side + x] != expected)
        atomicAdd(on.mismatches, 1);
}

static float time_and_check(const workbench &on, table_form form,
                            const std::function<void()> &work) {
    uint32_t mismatches = 0;
    check(cudaMemset(on.table, 0xFF, sizeof(int64_t) * on.side * on.side));
    check(cudaMemset(on.mismatches, 0, sizeof mismatches));
    const float time = microseconds_of(work);
    count_mismatches<<<dim3(on.side / SMALLEST_SIDE, on.side), SMALLEST_SIDE>>>(on, form);
    check(cudaMemcpy(&mismatches, on.mismatches, sizeof mismatches, cudaMemcpyDeviceToHost));
    require(!mismatches, "a table differs from the CPU's");
    return time;
}

static void integrate(uint8_t *samples, gpuj2k_memory memory, uint32_t side, int64_t *table,
                      const gpuj2k_integral_options *options) {
    auto image = GPUJ2K_INIT(gpuj2k_pixels);
    auto report = GPUJ2K_INIT(gpuj2k_report);
    image.memory = memory;
    image.sample_type = GPUJ2K_U8;
    image.width = image.height = side;
    image.components = 1;
    image.data = samples;
    image.size = size_t{side} * side;
    require(gpuj2k_integral(&image, table, options, &report) == GPUJ2K_OK, report.message);
}

static void make_image(const workbench &on) {
    std::vector<uint8_t> samples(size_t{on.side} * on.side);
    std::vector<int64_t> table(samples.size());
    generator random = {on.side};
    for (uint8_t &sample : samples)
        sample = static_cast<uint8_t>(random_bits(&random));
    integrate(samples.data(), GPUJ2K_HOST, on.side, table.data(), nullptr);
    check(cudaMemcpy(on.image, samples.data(), samples.size(), cudaMemcpyHostToDevice));
    check(cudaMemcpy(on.expected, table.data(), table.size() * sizeof(int64_t),
                     cudaMemcpyHostToDevice));
}

static float time_ours(const workbench &on, uint32_t block_width, uint32_t block_height) {
    auto options = GPUJ2K_INIT(gpuj2k_integral_options);
    options.block_width = block_width;
    options.block_height = block_height;
    options.scratch = on.between[0];
    options.scratch_size = 2 * MOST_SAMPLES * sizeof(uint32_t);
    return time_and_check(on, AS_OURS,
                          [&] { integrate(on.image, GPUJ2K_DEVICE, on.side, on.table, &options); });
}

static void print_npp([[maybe_unused]] const workbench &on) {
#ifdef HAS_NPP
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    NppStreamContext context = {};
    context.nMultiProcessorCount = device.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
    context.nSharedMemPerBlock = device.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = device.major;
    context.nCudaDevAttrComputeCapabilityMinor = device.minor;
    const auto side = static_cast<int32_t>(on.side);
    const auto work = [&] {
        require(nppiIntegral_8u32s_C1R_Ctx(on.image, side, reinterpret_cast<Npp32s *>(on.table),
                                           4 * (side + 1), {side, side}, 0, context) == NPP_SUCCESS,
                "NPP failed");
    };
    printf(", NPP (32-bit sums) %.1f\n", time_and_check(on, BORDERED_32_BIT, work));
#else
    printf(", NPP skipped: not in this build\n");
#endif
}

static void sweep(const workbench &on) {
    make_image(on);
    const size_t half_traffic = (1 + sizeof(int64_t)) * on.side * on.side / 2;
    const float copy = microseconds_of([&] {
        check(cudaMemcpyAsync(on.table, on.expected, half_traffic, cudaMemcpyDeviceToDevice));
    });
    const float ours = time_ours(on, 0, 0);
    printf("\n%ux%u, in us: gpuj2k %.1f (%.2f times a copy's %.1f)", on.side, on.side, ours,
           ours / copy, copy);
    printf(", scan-scan %.1f", time_and_check(on, AS_OURS, [&] {
               scan_scan(on.image, on.side, on.between[0], on.table);
           }));
    printf(", scan-transpose-scan %.1f", time_and_check(on, TRANSPOSED, [&] {
               scan_transpose_scan(on.image, on.side, on.between, on.table);
           }));
    print_npp(on);
    for (uint32_t width = 64; width <= 256; width *= 2) {
        for (uint32_t height = 8; height <= 128; height *= 2)
            printf("  %3ux%-3u %6.1f", width, height, time_ours(on, width, height));
        printf("\n");
    }
}

int main() {
    workbench on = {};
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    printf("%s\n", device.name);
    check(cudaMalloc(&on.image, MOST_SAMPLES));
    check(cudaMalloc(&on.table, MOST_SAMPLES * sizeof(int64_t)));
    check(cudaMalloc(&on.expected, MOST_SAMPLES * sizeof(int64_t)));
    check(cudaMalloc(&on.between[0], 2 * MOST_SAMPLES * sizeof(uint32_t)));
    check(cudaMalloc(&on.mismatches, sizeof(uint32_t)));
    on.between[1] = on.between[0] + MOST_SAMPLES;
    for (on.side = SMALLEST_SIDE; on.side <= LARGEST_SIDE; on.side *= 2)
        sweep(on);
    return EXIT_SUCCESS;
}

#include "examples/hologram/optics.h"
#include "examples/support.h"

enum { BLOCK_THREADS = 256 };

static void check(cudaError_t error) {
    require(error == cudaSuccess, "CUDA", cudaGetErrorString(error));
}

static void check(cufftResult result) {
    require(result == CUFFT_SUCCESS, "cuFFT", "a call failed");
}

struct point {
    size_t index;
    int x, y; /* from the centre */
};

template <typename Step> __global__ static void each_point(field_grid grid, Step step) {
    const size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < (size_t)grid.width * grid.height)
        step(point{index, (int)(index % grid.width) - (int)grid.width / 2,
                   (int)(index / grid.width) - (int)grid.height / 2});
}

template <typename Step> static void for_each_point(const optical_bench *bench, Step step) {
    const unsigned blocks = (unsigned)((bench->count + BLOCK_THREADS - 1) / BLOCK_THREADS);
    each_point<<<blocks, BLOCK_THREADS, 0, bench->stream>>>(bench->grid, step);
    check(cudaGetLastError());
}

optical_bench bench_create(field_grid grid) {
    optical_bench bench{};
    bench.grid = grid;
    bench.count = (size_t)grid.width * grid.height;
    check(cudaStreamCreateWithFlags(&bench.stream, cudaStreamNonBlocking));
    check(cufftPlan2d(&bench.plan, (int)grid.height, (int)grid.width, CUFFT_Z2Z));
    check(cufftSetStream(bench.plan, bench.stream));
    bench.scratch = static_cast<wave *>(bench_allocate(&bench, sizeof(wave)));
    return bench;
}

void bench_destroy(optical_bench *bench) {
    check(cudaFree(bench->scratch));
    check(cufftDestroy(bench->plan));
    check(cudaStreamDestroy(bench->stream));
}

void *bench_allocate(const optical_bench *bench, size_t size) {
    void *memory;
    check(cudaMalloc(&memory, bench->count * size));
    check(cudaMemsetAsync(memory, 0, bench->count * size, bench->stream));
    return memory;
}

void bench_copy(const optical_bench *bench, void *to, const void *from, size_t size) {
    check(cudaMemcpyAsync(to, from, bench->count * size, cudaMemcpyDefault, bench->stream));
    check(cudaStreamSynchronize(bench->stream));
}

__device__ static wave scaled(wave value, double factor) {
    return {value.x * factor, value.y * factor};
}

__device__ static wave of_turns(double turns) {
    wave value;
    sincospi(2 * turns, &value.y, &value.x);
    return value;
}

/* A checkerboard of signs on each side of an FFT puts both origins at the centre. */
static void centred_fft(const optical_bench *bench, wave *to, const wave *from, int direction) {
    const double factor = 1 / sqrt((double)bench->count);
    for_each_point(bench, [=] __device__(point at) {
        to[at.index] = scaled(from[at.index], (at.x ^ at.y) & 1 ? -1 : 1);
    });
    check(cufftExecZ2Z(bench->plan, to, to, direction));
    for_each_point(bench, [=] __device__(point at) {
        to[at.index] = scaled(to[at.index], (at.x ^ at.y) & 1 ? -factor : factor);
    });
}

void propagate(const optical_bench *bench, wave *to, const wave *from, double distance) {
    const field_grid grid = bench->grid;
    centred_fft(bench, to, from, CUFFT_FORWARD);
    for_each_point(bench, [=] __device__(point at) {
        const double across = at.x / (grid.width * grid.pitch);
        const double down = at.y / (grid.height * grid.pitch);
        const double along_squared =
            1 / (grid.wavelength * grid.wavelength) - across * across - down * down;
        to[at.index] = along_squared > 0 /* the others are evanescent */
                           ? cuCmul(to[at.index], of_turns(distance * sqrt(along_squared)))
                           : wave{0, 0};
    });
    centred_fft(bench, to, to, CUFFT_INVERSE);
}

/* From 0 to 1, and the same for the same key: the finaliser of SplitMix64. */
__device__ static double random_share(uint64_t key) {
    key *= 0x9E3779B97F4A7C15;
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
    key = (key ^ key >> 27) * 0x94D049BB133111EB;
    return (double)((key ^ key >> 31) >> 11) * 0x1p-53;
}

void add_layer(const optical_bench *bench, wave *hologram, const scene_point *scene, uint32_t layer,
               double depth, double diffusion) {
    wave *light = bench->scratch;
    /* The phase that the illuminating plane wave has at this depth. */
    const double carrier = -depth / bench->grid.wavelength;
    for_each_point(bench, [=] __device__(point at) {
        const scene_point source = scene[at.index];
        light[at.index] = scaled(of_turns(carrier + diffusion * random_share(at.index + 1)),
                                 source.layer == layer ? source.amplitude : 0);
    });
    propagate(bench, light, light, depth);
    for_each_point(bench, [=] __device__(point at) {
        hologram[at.index] = cuCadd(hologram[at.index], light[at.index]);
    });
}

/* Keeps the open band of half the rows around row `from`, and moves it to lie around row `to`. */
static void move_band(const optical_bench *bench, wave *field, int from, int to, double gain) {
    const wave *spectrum = bench->scratch;
    const int half_band = (int)bench->grid.height / 4;
    const ptrdiff_t offset = (ptrdiff_t)(from - to) * bench->grid.width;
    centred_fft(bench, bench->scratch, field, CUFFT_FORWARD);
    for_each_point(bench, [=] __device__(point at) {
        field[at.index] = abs(at.y - to) < half_band
                              ? scaled(spectrum[(ptrdiff_t)at.index + offset], gain)
                              : wave{0, 0};
    });
    centred_fft(bench, field, field, CUFFT_INVERSE);
}

void to_fringes(const optical_bench *bench, wave *field) {
    move_band(bench, field, 0, (int)bench->grid.height / 4, 1);
    for_each_point(bench, [=] __device__(point at) { field[at.index].y = 0; });
}

/* Taking the real part put half of the amplitude into the other sideband. */
void from_fringes(const optical_bench *bench, wave *field) {
    move_band(bench, field, (int)bench->grid.height / 4, 0, 2);
}

double quantise(const optical_bench *bench, int16_t *samples, const wave *field,
                uint32_t components) {
    /* Positive doubles are in the order of their bits. */
    auto *largest_bits = reinterpret_cast<unsigned long long *>(bench->scratch);
    double largest;
    check(cudaMemsetAsync(largest_bits, 0, sizeof largest, bench->stream));
    for_each_point(bench, [=] __device__(point at) {
        const double larger = fmax(fabs(field[at.index].x), fabs(field[at.index].y));
        atomicMax(largest_bits, (unsigned long long)__double_as_longlong(larger));
    });
    check(
        cudaMemcpyAsync(&largest, largest_bits, sizeof largest, cudaMemcpyDefault, bench->stream));
    check(cudaStreamSynchronize(bench->stream));
    const double step = largest > 0 ? largest / INT16_MAX : 1;
    for_each_point(bench, [=] __device__(point at) {
        samples[at.index * components] = (int16_t)rint(field[at.index].x / step);
        if (components == 2)
            samples[at.index * 2 + 1] = (int16_t)rint(field[at.index].y / step);
    });
    return step;
}

void dequantise(const optical_bench *bench, wave *field, const int16_t *samples,
                uint32_t components, double step) {
    for_each_point(bench, [=] __device__(point at) {
        field[at.index] = {samples[at.index * components] * step,
                           components == 2 ? samples[at.index * 2 + 1] * step : 0};
    });
}

#include "bench/integral/older.cuh"

#include <cub/block/block_scan.cuh>

constexpr uint32_t SCAN_THREADS = 256, TILE = 32, TILE_THREADS = 8;

template <typename Item> struct alignas(2 * sizeof(Item)) pair { Item first, second; };

/* A block takes a row, and loads its next stretch while it scans this one. */
template <typename In, typename Out>
static __global__ void scan_rows(const In *from, Out *to, uint32_t side) {
    using scanner = cub::BlockScan<Out, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename scanner::TempStorage storage;
    const auto *in = reinterpret_cast<const pair<In> *>(from + size_t{blockIdx.x} * side);
    auto *out = reinterpret_cast<pair<Out> *>(to + size_t{blockIdx.x} * side);
    pair<In> next = in[threadIdx.x];
    Out before = 0;
    for (uint32_t i = threadIdx.x; i < side / 2; i += SCAN_THREADS) {
        const pair<In> items = next;
        if (i + SCAN_THREADS < side / 2)
            next = in[i + SCAN_THREADS];
        Out through, total;
        scanner(storage).InclusiveSum(Out{items.first} + items.second, through, total);
        out[i] = {before + through - items.second, before + through};
        before += total;
        __syncthreads();
    }
}

/* A thread takes a column, with many loads in flight. */
static __global__ void scan_columns(const uint32_t *from, int64_t *to, uint32_t side) {
    constexpr uint32_t AT_ONCE = 64;
    const uint32_t x = blockIdx.x * blockDim.x + threadIdx.x;
    int64_t sum = 0;
    for (size_t top = 0; top < side; top += AT_ONCE) {
        uint32_t items[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            items[i] = from[(top + i) * side + x];
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            to[(top + i) * side + x] = sum += items[i];
    }
}

static __global__ void transpose(const uint32_t *from, uint32_t *to, uint32_t side) {
    __shared__ uint32_t tile[TILE][TILE + 1];
    const size_t left = blockIdx.x * TILE, top = blockIdx.y * TILE;
#pragma unroll
    for (uint32_t i = 0; i < TILE; i += TILE_THREADS)
        tile[threadIdx.y + i][threadIdx.x] =
            from[(top + threadIdx.y + i) * side + left + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0; i < TILE; i += TILE_THREADS)
        to[(left + threadIdx.y + i) * side + top + threadIdx.x] =
            tile[threadIdx.x][threadIdx.y + i];
}

void scan_scan(const uint8_t *image, uint32_t side, uint32_t *between, int64_t *table) {
    scan_rows<<<side, SCAN_THREADS>>>(image, between, side);
    scan_columns<<<side / TILE, TILE>>>(between, table, side);
}

void scan_transpose_scan(const uint8_t *image, uint32_t side, uint32_t *const between[2],
                         int64_t *transposed_table) {
    scan_rows<<<side, SCAN_THREADS>>>(image, between[0], side);
    transpose<<<dim3(side / TILE, side / TILE), dim3(TILE, TILE_THREADS)>>>(between[0], between[1],
                                                                            side);
    scan_rows<<<side, SCAN_THREADS>>>(between[1], transposed_table, side);
}

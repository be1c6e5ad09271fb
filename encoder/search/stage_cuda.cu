/* A thread block for each job, with its cells in shared memory. Those of the longest, thinnest
 * code-blocks do not fit there, so a launch that has any keeps its cells in device memory. */
#include "device/queue_cuda.cuh"
#include "encoder/search/rounds.h"

/* What every GPU gives a thread block without being asked. */
constexpr uint32_t MOST_SHARED_BYTES = 48 << 10;
/* This leaves each thread 64 registers. Shared memory would hold five teams on an H100. */
constexpr uint32_t TEAMS_PER_MULTIPROCESSOR = 4;

/* A team's search_memory comes first, and its cells follow. */
SHARED_INLINE uint32_t team_bytes(uint32_t cells) {
    return static_cast<uint32_t>(round_up(
        sizeof(search_memory) + cells * (sizeof(uint32_t) + sizeof(int16_t) + sizeof(int8_t)), 16));
}

template <bool IS_HT, bool IS_SHARED>
static __global__ void __launch_bounds__(TEAM_SIZE, TEAMS_PER_MULTIPROCESSOR)
    search_kernel(const search_job *__restrict__ jobs, uint32_t count,
                  const search_tables *__restrict__ tables, uint8_t *spare, uint32_t cell_room,
                  search_result *results) {
    DYNAMIC_SHARED(search_memory, shared);
    search_memory *memory =
        IS_SHARED
            ? shared
            : reinterpret_cast<search_memory *>(spare + size_t{team_bytes(cell_room)} * blockIdx.x);
    auto *words = reinterpret_cast<uint32_t *>(memory + 1);
    auto *errors = reinterpret_cast<int16_t *>(words + cell_room);
    const search_cells cells = {words, errors, reinterpret_cast<int8_t *>(errors + cell_room)};
    for (uint32_t i = blockIdx.x; i < count; i += gridDim.x)
        if (jobs[i].is_ht == IS_HT)
            search_job_with(&jobs[i], tables, memory, cells, IS_HT, &results[i]);
}

template <bool IS_HT>
static void launch_search(queue *q, const search_job *jobs, uint32_t count,
                          const search_tables *tables, uint32_t cells, search_result *results) {
    const uint32_t bytes = team_bytes(cells);
    if (bytes <= MOST_SHARED_BYTES) {
        LAUNCH_LONG(q, (search_kernel<IS_HT, true>), count, TEAM_SIZE, bytes, jobs, count, tables,
                    static_cast<uint8_t *>(nullptr), cells, results);
        return;
    }
    const uint32_t teams = min_u32(count, q->multiprocessors * TEAMS_PER_MULTIPROCESSOR);
    auto *spare = static_cast<uint8_t *>(queue_take(q, uint64_t{bytes} * teams));
    LAUNCH_LONG(q, (search_kernel<IS_HT, false>), teams, TEAM_SIZE, 0, jobs, count, tables, spare,
                cells, results);
}

void search_blocks_cuda(queue *q, const search_job *jobs, size_t count, search_result *results) {
    uint32_t cells[2] = {0, 0}; /* the most of a job, by coder */
    for (const search_job *job = jobs; job < jobs + count; job++)
        cells[job->is_ht] = max_u32(cells[job->is_ht], cell_count(job->width, job->height));
    const staged_list<search_tables> tables = stage_list<search_tables>(q, 1);
    if (tables.host)
        search_fill_tables(tables.host);
    const search_job *list = publish_list(q, jobs, count);
    const auto length = static_cast<uint32_t>(count);
    if (cells[0])
        launch_search<false>(q, list, length, tables.device, cells[0], results);
    if (cells[1])
        launch_search<true>(q, list, length, tables.device, cells[1], results);
}

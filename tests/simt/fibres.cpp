#include "tests/simt/fibres.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/simt/device_memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names */
static void __sanitizer_start_switch_fiber(void **, const void *, size_t) {}
static void __sanitizer_finish_switch_fiber(void *, const void **, size_t *) {}
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

dim3 threadIdx, blockIdx, blockDim, gridDim;

/* Saves the callee-saved registers and the stack pointer, and resumes another such state.
 * swapcontext would do, but its system call makes it over ten times slower. */
extern "C" void simt_switch(void **save, void *resume);
#if defined(__x86_64__)
constexpr size_t FRAME_WORDS = 8, RETURN_WORD = 6;
asm(".text\n.globl simt_switch\n.hidden simt_switch\nsimt_switch:\n"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
#else
#error "the SIMT emulation has a fibre switch for x86-64 only"
#endif

namespace simt {
namespace {

constexpr uint32_t MAX_THREADS = 1024, LANES = 32;
constexpr size_t STACK_BYTES = size_t{256} << 10, MAX_SHARED_BYTES = size_t{48} << 10;

enum class state { ready, meeting, at_barrier, finished };

struct fibre {
    void *stack, *saved, *fake_stack;
    state now;
    dim3 index;
    uint32_t mask, source_lane;
    uint64_t brought;
    meeting outcome;
    bool orders_memory;
};

struct warp {
    uint32_t running, waiting; /* lanes */
};

fibre fibres[MAX_THREADS];
warp warps[MAX_THREADS / LANES];
uint32_t current;
void *scheduler, *shared_memory;
const void *scheduler_stack;
size_t scheduler_stack_bytes;
const std::function<void()> *thread_body;
bool lanes_descend;

[[noreturn]] void die(const char *reason) {
    (void)std::fprintf(stderr, "simt: %s (block %u, thread %u)\n", reason, blockIdx.x, current);
    std::abort();
}

void yield() {
    fibre &self = fibres[current];
    __sanitizer_start_switch_fiber(&self.fake_stack, scheduler_stack, scheduler_stack_bytes);
    simt_switch(&self.saved, scheduler);
    __sanitizer_finish_switch_fiber(self.fake_stack, &scheduler_stack, &scheduler_stack_bytes);
}

/* Lets the lanes of `mask` go on if all of them that still run have come. */
void try_to_release(uint32_t warp_index, uint32_t mask) {
    warp &group = warps[warp_index];
    const uint32_t present = mask & group.running;
    if ((group.waiting & present) != present)
        return;
    fibre *lanes = &fibres[size_t{warp_index} * LANES];
    uint32_t ballot = 0;
    for (uint32_t rest = present; rest; rest &= rest - 1) {
        const fibre &other = lanes[__builtin_ctz(rest)];
        if (other.mask != mask)
            return;
        ballot |= other.brought ? rest & (0 - rest) : 0;
    }
    for (uint32_t rest = present; rest; rest &= rest - 1) {
        fibre &other = lanes[__builtin_ctz(rest)];
        const bool is_defined = present >> other.source_lane & 1;
        other.outcome = {is_defined ? lanes[other.source_lane].brought : 0xDEADDEADDEADDEAD,
                         ballot};
        other.now = state::ready;
    }
    group.waiting &= ~present;
    if (present && lanes[__builtin_ctz(present)].orders_memory)
        SIMT_WATCH(pass_warp_barrier(warp_index, present));
}

void finish_thread() {
    warp &group = warps[current / LANES];
    fibres[current].now = state::finished;
    group.running &= ~(1U << lane());
    for (uint32_t other = 0; other < LANES; other++)
        if (group.waiting >> other & 1)
            try_to_release(current / LANES, fibres[current - lane() + other].mask);
}

/* A fibre lives for good and runs one CUDA thread after another. */
[[noreturn]] void fibre_main() {
    __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack, &scheduler_stack_bytes);
    for (;;) {
        (*thread_body)();
        finish_thread();
        yield();
    }
}

void create_fibre(fibre &self) {
    self.stack =
        mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (self.stack == MAP_FAILED)
        die("no memory for a stack");
    void **frame = static_cast<void **>(self.stack) + STACK_BYTES / sizeof(void *) - FRAME_WORDS;
    frame[RETURN_WORD] = reinterpret_cast<void *>(fibre_main);
    self.saved = frame;
}

void resume(uint32_t thread) {
    fibre &next = fibres[thread];
    current = thread;
    threadIdx = next.index;
    void *fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, next.stack, STACK_BYTES);
    SIMT_WATCH(switch_to(thread, next.stack, STACK_BYTES));
    simt_switch(&scheduler, next.saved);
    SIMT_WATCH(switch_to(thread, nullptr, 0));
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

uint32_t in_order(uint32_t step, uint32_t count) { return lanes_descend ? count - 1 - step : step; }

void run_warp(uint32_t warp_index) {
    const uint32_t running = warps[warp_index].running;
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t step = 0; step < LANES; step++) {
            const uint32_t thread = warp_index * LANES + in_order(step, LANES);
            if (running >> thread % LANES & 1 && fibres[thread].now == state::ready) {
                resume(thread);
                moved = true;
            }
        }
    }
    if (warps[warp_index].waiting)
        die("lanes wait for others that never come");
}

void start_block(uint32_t threads) {
    std::memset(warps, 0, sizeof warps);
    for (uint32_t thread = 0; thread < threads; thread++) {
        fibre &self = fibres[thread];
        if (!self.stack)
            create_fibre(self);
        self.now = state::ready;
        self.index = dim3(thread % blockDim.x, thread / blockDim.x % blockDim.y,
                          thread / blockDim.x / blockDim.y);
        warps[thread / LANES].running |= 1U << thread % LANES;
    }
}

void run_block(uint32_t threads) {
    const uint32_t warp_count = (threads + LANES - 1) / LANES;
    start_block(threads);
    for (bool released = true; released;) {
        for (uint32_t step = 0; step < warp_count; step++)
            run_warp(in_order(step, warp_count));
        SIMT_WATCH(pass_barrier());
        released = false;
        for (uint32_t thread = 0; thread < threads; thread++)
            if (fibres[thread].now == state::at_barrier) {
                fibres[thread].now = state::ready;
                released = true;
            }
    }
}

void run_grid(dim3 grid, dim3 threads, size_t shared_bytes, const std::function<void()> &thread) {
    gridDim = grid;
    blockDim = threads;
    thread_body = &thread;
    shared_memory = memalign(256, shared_bytes);
    if (!shared_memory)
        die("no shared memory");
    std::memset(shared_memory, UNWRITTEN_BYTE, shared_bytes);
    SIMT_WATCH(begin_grid());
    for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) {
                /* Both orders come up, which exposes missing barriers. */
                lanes_descend = !lanes_descend;
                SIMT_WATCH(begin_block(shared_memory, shared_bytes));
                run_block(threads.x * threads.y * threads.z);
            }
    std::free(shared_memory);
}

} // namespace

void launch_grid(cudaStream_t stream, dim3 grid, dim3 threads, size_t shared_bytes,
                 std::function<void()> thread) {
    const uint32_t thread_count = threads.x * threads.y * threads.z;
    if (accept_stream(stream) &&
        accept_launch(grid.x && grid.y && grid.z && grid.x <= INT32_MAX && grid.y <= 65535 &&
                      grid.z <= 65535 && thread_count && thread_count <= MAX_THREADS &&
                      shared_bytes <= MAX_SHARED_BYTES))
        enqueue(stream,
                [=, thread = std::move(thread)] { run_grid(grid, threads, shared_bytes, thread); });
}

void *dynamic_shared() { return shared_memory; }
uint32_t lane() { return current % LANES; }

void block_barrier() {
    fibres[current].now = state::at_barrier;
    yield();
}

meeting meet(uint32_t mask, uint64_t value, uint32_t source_lane) {
    if (!(mask >> lane() & 1))
        die("a lane is missing from its own mask");
    fibre &self = fibres[current];
    self.mask = mask;
    self.brought = value;
    self.source_lane = source_lane;
    self.now = state::meeting;
    warps[current / LANES].waiting |= 1U << lane();
    try_to_release(current / LANES, mask);
    yield();
    return self.outcome;
}

void warp_barrier(uint32_t mask) {
    fibre &self = fibres[current];
    self.orders_memory = true;
    meet(mask, 0, 0);
    self.orders_memory = false;
}

} // namespace simt

/* Finds two faults of kernels that give right results here and wrong ones on a GPU.
 *
 * One is a *race*: two threads touch the same byte, at least one of them writes, not both are
 * atomic, and no barrier of theirs lies between. The other is an access to host
 * memory that is not pinned.
 *
 * The kernels are compiled as for ThreadSanitizer, which makes a call before each load and store,
 * but this file takes the place of its library. Each word that a grid has touched keeps its last
 * write and two of its reads, so a race can be missed, but what is reported did happen. */
#include "tests/simt/watch.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <unordered_map>

#include "tests/simt/runtime.h"

namespace simt::watch {
namespace {

constexpr uint32_t MAX_THREADS = 1024, LANES = 32;
constexpr uintptr_t PAGE = 4096, WORD = 4;

enum class kind : uint8_t { read, write, atomic };

struct touch {
    const void *code;
    uint64_t time;
    uint16_t thread;
    uint8_t bytes; /* a bit for each of the word's; none if there was no touch */
    kind how;
};

struct word_record {
    touch write, reads[2];
};

struct page_record {
    bool is_shared; /* or constant: both lie in the program's own data */
    word_record words[PAGE / WORD];
};

struct range {
    uintptr_t start, size;
    bool holds(uintptr_t address) const { return address - start < size; }
};

thread_local bool is_in_block;
bool is_watched[MAX_THREADS];
uint32_t running;
range stack, shared;
std::unordered_map<uintptr_t, std::unique_ptr<page_record>> pages;
/* Time moves on at each event that orders accesses. */
uint64_t now, block_began, last_barrier, last_warp_barrier[MAX_THREADS / LANES],
    last_barrier_of_pair[MAX_THREADS][LANES];

void print_place(const char *what, const void *code) {
    Dl_info place = {};
    (void)dladdr(code, &place);
    /* A test's worker process has another name than its program. */
    const std::filesystem::path file = std::filesystem::exists(place.dli_fname)
                                           ? place.dli_fname
                                           : std::filesystem::read_symlink("/proc/self/exe");
    (void)std::fprintf(stderr, "  %s at: addr2line -ipfC -e %s %#zx\n", what, file.c_str(),
                       static_cast<const char *>(code) - 1 - static_cast<char *>(place.dli_fbase));
}

[[noreturn]] void report(const char *fault, const void *code, const void *earlier_code) {
    (void)std::fprintf(stderr, "simt: %s\n", fault);
    print_place("the access is", code);
    if (earlier_code)
        print_place("the earlier one is", earlier_code);
    std::abort();
}

page_record &record_of(uintptr_t address, const void *code) {
    std::unique_ptr<page_record> &page = pages[address / PAGE];
    if (!page) {
        Dl_info program;
        const void *pointer = reinterpret_cast<const void *>(address);
        page = std::make_unique<page_record>();
        page->is_shared = shared.holds(address) || dladdr(pointer, &program);
        if (!page->is_shared && !is_known_to_device(pointer))
            report("a kernel touches host memory that is not pinned", code, nullptr);
    }
    return *page;
}

bool is_ordered_before_now(const touch &earlier, bool is_shared) {
    if (earlier.time < block_began)
        return is_shared; /* each block has its own */
    if (earlier.thread == running || earlier.time < last_barrier)
        return true;
    return earlier.thread / LANES == running / LANES &&
           earlier.time < std::max(last_warp_barrier[running / LANES],
                                   last_barrier_of_pair[running][earlier.thread % LANES]);
}

const char *name_of_race(const touch &earlier) {
    if (earlier.time < block_began)
        return "two blocks race";
    return earlier.thread / LANES == running / LANES ? "two lanes race" : "two warps race";
}

void note_word(word_record &word, bool is_shared, const touch &here) {
    const auto check = [&](const touch &earlier) {
        if (earlier.bytes & here.bytes && (here.how != earlier.how || here.how == kind::write) &&
            !is_ordered_before_now(earlier, is_shared))
            report(name_of_race(earlier), here.code, earlier.code);
    };
    check(word.write);
    if (here.how == kind::read) {
        if (word.reads[0].thread != here.thread)
            word.reads[1] = word.reads[0];
        word.reads[0] = here;
        return;
    }
    check(word.reads[0]);
    check(word.reads[1]);
    word.write = here;
}

void note(const volatile void *place, size_t size, kind how, const void *code) {
    const auto start = reinterpret_cast<uintptr_t>(place), end = start + size;
    if (!is_in_block || !is_watched[running] || stack.holds(start))
        return;
    is_watched[running] = false; /* the containers' code may be a kernel file's copy */
    for (uintptr_t at = start; at < end; at = (at / WORD + 1) * WORD) {
        page_record &page = record_of(at, code);
        const auto bytes =
            static_cast<uint8_t>(((1U << std::min(end - at, WORD)) - 1) << at % WORD);
        note_word(
            page.words[at % PAGE / WORD], page.is_shared,
            {code, now, static_cast<uint16_t>(running), static_cast<uint8_t>(bytes % 16), how});
    }
    is_watched[running] = true;
}

} // namespace

void begin_grid() { pages.clear(); }

void begin_block(const void *dynamic_shared, size_t size) {
    shared = {reinterpret_cast<uintptr_t>(dynamic_shared), size};
    block_began = ++now;
}

void switch_to(uint32_t thread, const void *its_stack, size_t size) {
    running = thread;
    stack = {reinterpret_cast<uintptr_t>(its_stack), size};
    is_in_block = its_stack;
}

void set_watching(bool is_watching) { is_watched[running] = is_watching; }
void pass_barrier() { last_barrier = ++now; }

void pass_warp_barrier(uint32_t warp, uint32_t lanes) {
    now++;
    if (lanes == UINT32_MAX) {
        last_warp_barrier[warp] = now;
        return;
    }
    for (uint32_t one = lanes; one; one &= one - 1)
        for (uint32_t other = lanes; other; other &= other - 1)
            last_barrier_of_pair[warp * LANES + __builtin_ctz(one)][__builtin_ctz(other)] = now;
}

} // namespace simt::watch

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the sanitizer's names */
#define NOTE(place, size, how)                                                                     \
    simt::watch::note(place, size, simt::watch::kind::how, __builtin_return_address(0))
#define PLAIN_ACCESSES(size)                                                                       \
    void __tsan_read##size(void *place) { NOTE(place, size, read); }                               \
    void __tsan_write##size(void *place) { NOTE(place, size, write); }
#define ATOMIC_UPDATE(bits, name, builtin)                                                         \
    uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *place,                    \
                                                uint##bits##_t value, int32_t) {                   \
        NOTE(place, sizeof value, atomic);                                                         \
        return builtin(place, value, __ATOMIC_SEQ_CST);                                            \
    }
#define ATOMIC_ACCESSES(bits)                                                                      \
    ATOMIC_UPDATE(bits, exchange, __atomic_exchange_n)                                             \
    ATOMIC_UPDATE(bits, fetch_add, __atomic_fetch_add)                                             \
    ATOMIC_UPDATE(bits, fetch_or, __atomic_fetch_or)                                               \
    ATOMIC_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                             \
    ATOMIC_UPDATE(bits, store, __atomic_exchange_n)                                                \
    uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *place, int32_t) {     \
        NOTE(place, sizeof *place, atomic);                                                        \
        return __atomic_load_n(place, __ATOMIC_SEQ_CST);                                           \
    }

extern "C" {
void __tsan_init() {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_read_range(void *place, size_t size) { NOTE(place, size, read); }
void __tsan_write_range(void *place, size_t size) { NOTE(place, size, write); }
PLAIN_ACCESSES(1)
PLAIN_ACCESSES(2)
PLAIN_ACCESSES(4)
PLAIN_ACCESSES(8)
PLAIN_ACCESSES(16)
ATOMIC_ACCESSES(8)
ATOMIC_ACCESSES(32)
ATOMIC_ACCESSES(64)
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

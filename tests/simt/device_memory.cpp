#include "tests/simt/device_memory.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "tests/simt/controls.h"

namespace simt {
namespace {

constexpr size_t PAGE = 4096;

thread_local uint32_t open_accesses;

int32_t protection_key() {
    static const int32_t key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    return key;
}

void set_rights(uint32_t rights) {
    if (protection_key() >= 0)
        (void)pkey_set(protection_key(), rights);
}

/* With a page on either side, in which AddressSanitizer reports any access. */
size_t mapped_size(size_t size) { return (size + 3 * PAGE - 1) / PAGE * PAGE; }

} // namespace

void *allocate_on_device(size_t size) {
    const size_t mapped = mapped_size(size);
    void *pages = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED ||
        pkey_mprotect(pages, mapped, PROT_READ | PROT_WRITE, protection_key()))
        std::abort();
    uint8_t *memory = static_cast<uint8_t *>(pages) + PAGE;
    ASAN_POISON_MEMORY_REGION(pages, PAGE);
    ASAN_POISON_MEMORY_REGION(memory + size, mapped - PAGE - size);
    const device_access access;
    return std::memset(memory, UNWRITTEN_BYTE, size);
}

void free_on_device(void *memory, size_t size) {
    void *pages = static_cast<uint8_t *>(memory) - PAGE;
    ASAN_UNPOISON_MEMORY_REGION(pages, mapped_size(size));
    (void)munmap(pages, mapped_size(size));
}

device_access::device_access() {
    if (!open_accesses++)
        set_rights(0);
}

device_access::~device_access() {
    if (!--open_accesses)
        set_rights(PKEY_DISABLE_ACCESS);
}

} // namespace simt

bool simt_guards_device_memory() { return simt::protection_key() >= 0; }

#include "base/cpu.h"

#include <sched.h>
#include <unistd.h>

#include "base/cgroups.h"

static gpuj2k_cpu_level best_level(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("fma"))
        return GPUJ2K_CPU_BASELINE;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512cd") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return GPUJ2K_CPU_AVX2;
    return GPUJ2K_CPU_AVX512;
#else
    return GPUJ2K_CPU_BASELINE;
#endif
}

gpuj2k_cpu_level cpu_level_for(gpuj2k_cpu_level wanted) {
    const gpuj2k_cpu_level best = best_level();
    return wanted == GPUJ2K_CPU_BEST || wanted > best ? best : wanted;
}

static uint64_t allowed_cores(void) {
    cpu_set_t allowed;
    const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (uint64_t)count : 1;
}

gpuj2k_machine cpu_machine(void) {
    uint64_t limits[CGROUP_RESOURCES];
    cgroup_limits("", limits);
    const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return (gpuj2k_machine){.threads = (uint32_t)min_u64(allowed_cores(), limits[CGROUP_CORES]),
                            .memory_bytes = min_u64(memory, limits[CGROUP_MEMORY_BYTES])};
}

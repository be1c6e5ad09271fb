/* What the processor offers, and run-time choice among builds of one vector source.
 *
 * gpuj2k_vector_sources() in CMake compiles a file once per level, with VECTOR_LEVEL set to
 * baseline, avx2 or avx512 and VECTOR_BYTES to the register's size. The file defines
 * VECTOR_NAME(thing); a header says VECTOR_DECLARE(type, thing); a caller takes
 * VECTOR_SELECT(thing, level), which is a pointer to the function or object. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include "base/portable.h"
#include "gpuj2k/gpuj2k.h"

BEGIN_C_DECLARATIONS

/* The level to run in place of the one wanted. It is never GPUJ2K_CPU_BEST. */
gpuj2k_cpu_level cpu_level_for(gpuj2k_cpu_level wanted);
/* The threads and memory that this process may use, given its affinity and its cgroups. */
gpuj2k_machine cpu_machine(void);

#define VECTOR_JOIN(name, level) name##_##level
#define VECTOR_EXPAND(name, level) VECTOR_JOIN(name, level)
#define VECTOR_NAME(name) VECTOR_EXPAND(name, VECTOR_LEVEL)

#ifdef __x86_64__
#define VECTOR_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define VECTOR_SELECT(name, level)                                                                 \
    ((level) == GPUJ2K_CPU_AVX512 ? &name##_avx512                                                 \
     : (level) == GPUJ2K_CPU_AVX2 ? &name##_avx2                                                   \
                                  : &name##_baseline)
#else
#define VECTOR_DECLARE(type, name) extern type name##_baseline
#define VECTOR_SELECT(name, level) ((void)(level), &name##_baseline)
#endif

END_C_DECLARATIONS
#endif

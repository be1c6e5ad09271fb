/* Memory that only kernels and copies can touch: any other access is a segmentation fault, as it is
 * with a GPU. That takes the processor's protection keys, and without them nothing is checked. */
#ifndef TESTS_SIMT_DEVICE_MEMORY_H
#define TESTS_SIMT_DEVICE_MEMORY_H

#include <cstddef>
#include <cstdint>

namespace simt {

constexpr int32_t UNWRITTEN_BYTE = 0xCD; /* fills fresh memory, so that relying on zeros shows */

void *allocate_on_device(size_t size);
void free_on_device(void *memory, size_t size);

/* The calling thread may touch device memory while one of these lives. */
class device_access {
  public:
    device_access();
    ~device_access();
    device_access(const device_access &) = delete;
    device_access &operator=(const device_access &) = delete;
};

} // namespace simt

#endif

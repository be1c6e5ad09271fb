gpuj2k_sources(arena.c batch.c chunking.c codec.c copy.c cpu.c devices.c diagnosis.c gather.c geometry.c
  lanes.c list.c pieces.c pool.c queue.c queue_cpu.c rows.c sized.c strips.c copy_cuda.cu cuda.cu
  queue_cuda.cu transfers_cuda.cu)
if(GPUJ2K_KERNELS STREQUAL "none")
  gpuj2k_sources(cuda_absent.c)
endif()

gpuj2k_sources(arena.c cgroups.c chunk.c copy.c cpu.c devices.c diagnosis.c fence.c gather.c geometry.c
  list.c pieces.c pool.c queue.c queue_cpu.c rows.c sized.c strips.c copy_cuda.cu cuda.cu
  place_cuda.cu queue_cuda.cu transfers_cuda.cu)
if(GPUJ2K_KERNELS STREQUAL "none")
  gpuj2k_sources(cuda_absent.c)
endif()

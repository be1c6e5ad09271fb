gpuj2k_sources(arena.c cpu.c diagnosis.c geometry.c list.c pool.c queue.c queue_cpu.c sized.c
  cuda.cu queue_cuda.cu)
if(GPUJ2K_KERNELS STREQUAL "none")
  gpuj2k_sources(cuda_absent.c)
endif()

gpuj2k_sources(checks_cuda.cu chunk.c copy.c copy_cuda.cu cuda.cu devices.c fence.c gather.c pieces.c
  pinning_cuda.cu place_cuda.cu queue.c queue_cpu.c queue_cuda.cu rows.c split.c strips.c
  textures_cuda.cu transfers_cuda.cu)
if(GPUJ2K_KERNELS STREQUAL "none")
  gpuj2k_sources(cuda_absent.c)
endif()

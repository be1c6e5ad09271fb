gpuj2k_sources(channels.c compare.c compare_cpu.c integral.c integral_cpu.c
  compare_cuda.cu integral_cuda.cu)

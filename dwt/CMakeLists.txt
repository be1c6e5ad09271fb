gpuj2k_sources(plain.c stages_cpu.c
  kernels.cu launch.cu stages_cuda.cuuda.cu)
gpuj2k_vector_sources(patch_vector.c)

gpuj2k_sources(plain.c stages_cpu.c kernels.cu launch.cu stages_cuda.cu)

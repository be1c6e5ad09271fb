gpuj2k_sources(pieces.c stages_cpu.c stages_cuda.cu)

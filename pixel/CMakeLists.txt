gpuj2k_sources(layout.c surface.c pieces.c stages_cpu.c stages_cuda.cu)

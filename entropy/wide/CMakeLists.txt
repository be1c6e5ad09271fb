gpuj2k_sources(stages.c cpu.c cuda.cu)

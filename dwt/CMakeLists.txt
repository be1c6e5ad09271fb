gpuj2k_sources(plain.c stages_cpu.c)

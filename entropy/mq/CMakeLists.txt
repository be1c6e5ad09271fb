gpuj2k_sources(plain.c plain_decisions.c stages_cpu.c)

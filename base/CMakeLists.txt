gpuj2k_sources(arena.c cgroups.c copy.c cpu.c diagnosis.c list.c pool.c sized.c)

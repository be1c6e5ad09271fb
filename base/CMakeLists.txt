gpuj2k_sources(arena.c cgroups.c cpu.c diagnosis.c list.c pool.c sized.c)

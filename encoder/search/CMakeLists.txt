# The search of efforts 2 and 3.
gpuj2k_sources(aim.c jobs.c stage_cpu.c stage_cuda.cu tables.c)
gpuj2k_vector_sources(stage_vector.c)

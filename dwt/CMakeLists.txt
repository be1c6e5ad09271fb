gpuj2k_sources(plain.c stages_cpu.c transform.c
  launch.cu stages_cuda.cu transform_cuda.cu two_levels.cu variants.cu)
gpuj2k_vector_sources(analyse_vector.c synthesise_vector.c)
gpuj2k_sources(wide/stages.c wide/cpu.c wide/cuda.cu)
gpuj2k_vector_sources(wide/rows_vector.c)

gpuj2k_sources(layout.c surface.c rows_plain.c stages_cpu.c stages_cuda.cu)
gpuj2k_sources(render_runs.c resize_cpu.c resize_cuda.cu resize_source.c)
gpuj2k_vector_sources(rows_vector.c)
gpuj2k_sources(wide_stages.c wide_cpu.c wide_cuda.cu)

gpuj2k_sources(geometry.c parameters.c partition.c)

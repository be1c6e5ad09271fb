gpuj2k_sources(blocks.c pipeline.c plan.c)

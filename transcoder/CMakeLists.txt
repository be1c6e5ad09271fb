gpuj2k_sources(blocks.c layers.c pipeline.c plan.c)

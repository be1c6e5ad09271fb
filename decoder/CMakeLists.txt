gpuj2k_sources(allocation.c bands.c block_list.c codewords.c colour.c image.c inspect.c strip.c
  pipeline.c queries.c request.c resizing.c round.c stages.c tile_cache.c tile_plan.c windows.c)

gpuj2k_sources(block_run.c bound.c cinema.c delivery.c output.c part.c pipeline.c rate/depth.c
  rate/forecast.c rate/gains.c rate/ladder.c rate/layers.c rate/recipe_goals.c rate/recipe_steps.c
  rate/survey_cpu.c rate/survey_cuda.cu recipe.c recipe_image.c retained.c sequence.c stages.c strips.c windows.c)
gpuj2k_vector_sources(rate/survey_vector.c)

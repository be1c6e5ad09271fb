gpuj2k_sources(bound.c cinema.c delivery.c file/output.c options.c options_image.c
  options_priority.c pipeline.c presets.c rate/forecast.c rate/gains.c rate/goals.c rate/ht_layers.c
  rate/layers.c
  rate/pass_budget.c rate/pcrd.c rate/plane_layers.c rate/steps.c rate/survey_cpu.c
  rate/survey_cuda.cu rate/visual.c
  retained.c sequence.c stages.c strips.c tier1.c transform.c transform_plan.c)
gpuj2k_sources(edits.c rounding_cpu.c rounding_cuda.cu)
gpuj2k_sources(lossless/forms.c lossless_search.c)
gpuj2k_vector_sources(rate/survey_vector.c rounding_vector.c)
gpuj2k_sources(wide.c)
add_subdirectory(search)

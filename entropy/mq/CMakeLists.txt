gpuj2k_sources(tables.c reference/passes.c cpu/stages.c
  cuda/decode.cu cuda/encode.cu cuda/order.c cuda/schedule.c)
gpuj2k_vector_sources(cpu/decode.c cpu/encode.c)

gpuj2k_sources(tables.c reference/decisions.c reference/passes.c cpu/slot_groups.c cpu/stages.c
  cuda/decode.cu cuda/encode.cu cuda/order.c cuda/schedule.c)
gpuj2k_vector_sources(cpu/decode.c cpu/encode.c)
gpuj2k_avx512_sources(cpu/slots.c)

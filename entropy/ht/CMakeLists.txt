gpuj2k_sources(tables.c reference/decode.c reference/encode.c cpu_tables.c cpu/stages.c
  cuda/decode.cu cuda/encode.cu cuda/packed_blocks.cu)
gpuj2k_vector_sources(cpu/decode.c cpu/encode.c)
gpuj2k_avx512_sources(cpu/slots.c)

gpuj2k_sources(tables.c decode_plain.c encode_plain.c stages_cpu.c decode_cuda.cu encode_cuda.cu
  packed_blocks.cu)
gpuj2k_vector_sources(decode_vector.c encode_vector.c)

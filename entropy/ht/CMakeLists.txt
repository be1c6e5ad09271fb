gpuj2k_sources(tables.c decode_plain.c encode_plain.c stages_cpu.c)

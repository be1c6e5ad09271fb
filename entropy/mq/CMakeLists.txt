gpuj2k_sources(order.c plain.c plain_decisions.c schedule.c stages_cpu.c tables.c decode.cu encode.cu)
gpuj2k_vector_sources(cpu_decode.c cpu_encode.c)

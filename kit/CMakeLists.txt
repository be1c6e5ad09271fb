# The kit calls only the public functions. A program links it with the library of its choice.
add_library(gpuj2k_kit STATIC
  basics.c case.c case_random.c drawing.c forking.c planar.c subject.c)
target_link_libraries(gpuj2k_kit PUBLIC gpuj2k_flags Threads::Threads m)

if(GPUJ2K_SANITIZE MATCHES fuzzer)
  target_compile_options(gpuj2k_kit PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()
